// Elements are built from text and never from markup, so nothing on a board can become markup.

const SVG_TAGS = new Set(["svg", "path", "circle", "rect", "line"]);

/** h("a.row.quiet", {href, onclick, key}, ...children). The attributes may be left out. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const given = rest[0]?.constructor === Object ? rest.shift() : {};
  const { class: more, style = {}, key, ...attributes } = given;
  const names = [...classes, more].filter(Boolean).join(" ");
  if (names) element.setAttribute("class", names);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.key = key;
  element.handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = element.handlers[name] = value;
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of rest.flat(Infinity)) {
    if (child !== false && child != null && child !== "") element.append(child);
  }
  return element;
}

/** Give `parent` these children, keeping the nodes that it has, and so focus, typing and scroll. */
export function patch(parent, children) {
  const keyed = new Map();
  const plain = [];
  for (const node of parent.childNodes) {
    if (node.key == null || keyed.has(node.key)) plain.push(node);
    else keyed.set(node.key, node);
  }
  const wanted = children.filter(Boolean).map((fresh) => {
    const old = fresh.key == null ? plain.shift() : keyed.get(fresh.key);
    keyed.delete(fresh.key);
    return old?.nodeName === fresh.nodeName ? update(old, fresh) : fresh;
  });
  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
    if (name === "value" && !old.matches("[type=search]:focus, :active")) old.value = value;
  }
  for (const name of Object.keys(old.handlers)) old[name] = null;
  Object.assign(old, fresh.handlers, { handlers: fresh.handlers });
  if (!fresh.hasAttribute("data-keep")) patch(old, [...fresh.childNodes]);
  return old;
}

const ICONS = {
  overview: "M3 3h6v8H3zM11 3h6v5h-6zM11 10h6v7h-6zM3 13h6v4H3z",
  entries: "M7 5h10M7 10h10M7 15h10M3.2 5h.1M3.2 10h.1M3.2 15h.1",
  verdicts: "M10 3v14M6.5 17h7M4 5.5h12M4.5 6 2 12a2.8 2 0 0 0 5 0zM15.5 6 13 12a2.8 2 0 0 0 5 0z",
  questions: "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15M7.8 8a2.2 2.2 0 1 1 3.3 1.9c-.8.4-1.1.8-1.1 1.4M10 14h.01",
  timeline: "M5 2.5v15M5 5.5h9M5 10h12M5 14.5h6",
  sources: "M11 2.5 4.5 11h5L9 17.5 15.5 9h-5z",
  agents: "M7.5 9a3 3 0 1 0 0-6 3 3 0 0 0 0 6M2 17a5.5 5.2 0 0 1 11 0M13 3.4a3 3 0 0 1 0 5.2M15 12.4a5.5 5.2 0 0 1 3 4.6",
  tasks: "M2.5 8h4.5v4H2.5zM13 3h4.5v4H13zM13 13h4.5v4H13zM7 10h3M13 5h-3v10h3",
  history: "M3 10a7 7 0 1 0 2.2-5.1L3 7M3 3.5V7h3.5M10 6.5V10l2.5 1.8",
  query: "M7 5.5 2.5 10 7 14.5M13 5.5l4.5 4.5-4.5 4.5",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
  theme: "M16.5 12A7 7 0 0 1 8 3.5a7 7 0 1 0 8.5 8.5",
  leave: "M8 3.5H4v13h4M13 6.5l3.5 3.5-3.5 3.5M16.5 10H8",
  play: "M6.5 4.5v11l9-5.5z",
  pause: "M7 4.5v11M13 4.5v11",
  check: "M4.5 10.5 8 14l7.5-8",
  back: "M12 4.5 6.5 10l5.5 5.5",
  arrow: "M4 10h12M11.5 5.5 16 10l-4.5 4.5",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
}
