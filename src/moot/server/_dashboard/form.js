// Inputs for a question's JSON schema. The server checks the values.
//
// Each control is `{element, read}`. `read` returns its value, or undefined if it has none, and
// throws a RangeError if what was typed cannot be used.

import { parse } from "./api.js";
import { h } from "./dom.js";
import { isObject } from "./values.js";
import { phrase } from "./words.js";

/** A schema that refers to itself is typed as JSON below this depth. */
const DEEPEST = 6;
const NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;
const EXAMPLES = { date: "2030-01-31", time: "09:00:00Z", "date-time": "2030-01-31T09:00:00Z" };

/** Beside options, a form that is left as it was gives no values. */
export function formFor(root, optional) {
  const { elements, read } = members({ root, optional, schema: resolved(root, root), path: [] });
  const start = JSON.stringify(read());
  return { fields: elements, values: () => (optional && JSON.stringify(read()) === start ? null : read()) };
}

/** A schema, past a reference or an `X | None`, with the `types` that it allows. */
function resolved(schema, root) {
  const options = (schema.anyOf ?? []).filter((one) => one.type !== "null");
  const target = (schema.$ref ?? options[0]?.$ref)?.split("/").at(-1);
  const inner = options.length > 1 ? {} : { ...root.$defs?.[target], ...options[0] };
  const types = options.length > 1 ? options.map((one) => one.type) : [schema.type ?? inner.type].flat();
  const nullable = types.includes("null") || options.length < schema.anyOf?.length;
  return { ...inner, title: undefined, ...schema, nullable, types: types.filter((type) => type !== "null") };
}

/** The place of a property or an item within its parent's. */
function within(parent, name, given, initial, required) {
  const schema = resolved(given ?? {}, parent.root);
  return { ...parent, schema, required, path: [...parent.path, schema.title ?? phrase(name)], initial: initial === undefined ? schema.default : initial };
}

function control(place) {
  const { schema, path } = place;
  const [only] = schema.types.length === 1 && path.length < DEEPEST ? schema.types : [];
  if (only === "object" && schema.properties) return group(place);
  if (only === "array" && schema.items && !schema.prefixItems) return list(place);
  const choices = schema.enum ?? (only === "boolean" ? [true, false] : "const" in schema && [schema.const]);
  return choices ? single(place, select(choices), parse, JSON.stringify) : typed(place);
}

function members(place) {
  const { schema, initial } = place;
  const controls = Object.entries(schema.properties ?? {}).map(([name, one]) => {
    const held = isObject(initial) && Object.hasOwn(initial, name) ? initial[name] : undefined;
    return [name, control(within(place, name, one, held, schema.required?.includes(name)))];
  });
  const read = () => ({ ...initial, ...Object.fromEntries(controls.map(([name, one]) => [name, one.read()])) });
  return { elements: controls.map(([, one]) => one.element), read };
}

/** An object that may be left out has a box to tick. */
function group(place) {
  const { schema, initial, required, path } = place;
  const body = h("div.stack");
  let inner;
  const show = (shown) => body.replaceChildren(...(shown ? (inner ??= members(place)).elements : []));
  const fixed = !schema.nullable && (required || initial != null);
  const box = !fixed && h("input", { type: "checkbox", checked: initial != null, onchange: () => show(box.checked) });
  show(fixed || box.checked);
  return {
    element: h("fieldset", h("legend", box ? h("label", box, " ", path.at(-1)) : path.at(-1)), described(schema), body),
    read: () => (fixed || box.checked ? inner.read() : nothing(place)),
  };
}

function list(place) {
  const { schema, initial, required, path } = place;
  const [items, body] = [new Set(), h("div.stack")];
  let made = 0;
  const add = (value) => {
    const name = `Item ${++made}`;
    const item = control(within(place, name, schema.items, value, true));
    const remove = () => {
      items.delete(item);
      row.remove();
      adder.focus();
    };
    const row = h("div.item", item.element, h("button.link", { type: "button", "aria-label": `Remove ${name} from ${path.at(-1)}`, onclick: remove }, "Remove"));
    items.add(item);
    body.append(row);
    return row;
  };
  const onclick = () => add().querySelector("input, select, textarea, button").focus();
  const adder = h("button.link", { type: "button", "aria-label": `Add to ${path.at(-1)}`, onclick }, "Add an item");
  if (Array.isArray(initial)) initial.forEach((value) => add(value));
  const given = initial != null || (required && !schema.nullable);
  return {
    element: h("fieldset", h("legend", path.at(-1)), described(schema), body, adder),
    read: () => (items.size || given ? [...items].map((item) => item.read()) : nothing(place)),
  };
}

/** Text and numbers are typed as they are, and anything else as JSON. */
function typed(place) {
  const { schema, initial } = place;
  const numeric = schema.types.some((type) => type === "number" || type === "integer");
  const textual = schema.types.includes("string");
  const spell = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  if (!schema.types.every((type) => ["string", "number", "integer"].includes(type))) {
    return single(place, h("textarea", { rows: 1, placeholder: "JSON" }), parse, (value) => JSON.stringify(value, null, 2), "JSON");
  }
  if (!numeric) return single(place, h("textarea", { rows: 1, placeholder: EXAMPLES[schema.format] }), String, spell);
  // A Decimal takes either, and a string keeps all its digits.
  const either = (text) => (typeof initial !== "string" && NUMBER.test(text) && String(Number(text)) === text ? Number(text) : text);
  const number = (text) => parse(text.trim().match(NUMBER)[0]);
  const example = schema.types.includes("number") ? "a number, such as 1200.5" : "a whole number, such as 1200";
  return single(place, h("input", { autocomplete: "off" }), textual ? either : number, spell, example);
}

function select(choices) {
  const option = (value) => h("option", { value: JSON.stringify(value) }, typeof value === "string" ? value : JSON.stringify(value));
  return h("select", h("option", { value: "" }), choices.map(option));
}

/** What was not touched is sent as it came, and what was cleared never falls back to its default. */
function single(place, input, convert, spell, expected) {
  const { schema, initial, required, optional, path } = place;
  input.value = initial == null ? "" : spell(initial);
  input.required = Boolean(required && !optional && !schema.nullable && initial !== "");
  const start = input.value;
  const read = () => {
    if (input.value === start) return initial === undefined ? nothing(place) : initial;
    if (input.value === "" && schema.nullable) return null;
    try {
      return convert(input.value);
    } catch {
      throw new RangeError(`${path.join(": ")} must be ${expected ?? "chosen"}.`);
    }
  };
  return { element: h("label.field", path.at(-1), described(schema), input), read };
}

const nothing = ({ schema, initial, required }) => (schema.nullable && (required || initial !== undefined) ? null : undefined);

const described = ({ description }) => description && h("span.note", description);
