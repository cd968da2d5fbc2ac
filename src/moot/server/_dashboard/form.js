// Inputs for a question's JSON schema. The server checks the values.

import { h } from "./dom.js";

/** A property's schema, past a reference or an `X | None`. */
function resolved(schema, root) {
  const options = schema.anyOf?.filter((one) => one.type !== "null");
  const inner = schema.$ref ? root.$defs?.[schema.$ref.split("/").at(-1)] : options?.length === 1 && resolved(options[0], root);
  return { ...inner, ...schema };
}

/** Text is typed as it is, and anything else as JSON. */
function input(name, schema, required) {
  const choices = schema.enum ?? (schema.type === "boolean" && [true, false]);
  const isText = !choices && schema.type === "string";
  const initial = schema.default == null ? "" : isText ? schema.default : JSON.stringify(schema.default);
  const option = (value) => h("option", { value: JSON.stringify(value), selected: value === schema.default }, String(value));
  const element = choices
    ? h("select", { required }, h("option", { value: "" }), choices.map(option))
    : h("textarea", { required, rows: Math.min(initial.split("\n").length, 8) }, initial);
  const start = element.value;
  const read = () => {
    try {
      return isText ? element.value : JSON.parse(element.value, exact);
    } catch {
      throw new RangeError(`${schema.title ?? name} must be ${/^(number|integer)$/.test(schema.type) ? "a number, such as 1200.5" : "JSON"}.`);
    }
  };
  const label = h("label.field", schema.title ?? name, schema.description && h("span.note", schema.description), element);
  return { name, label, read, empty: () => element.value === "", edited: () => element.value !== start };
}

/** A whole number too long for a float is sent as it was typed. */
const exact = (_, value, parsed) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(parsed.source) : value);

/** Beside options, a form that is left as it was gives no values. */
export function formFor(schema, optional) {
  const inputs = Object.entries(schema.properties ?? {}).map(([name, one]) => input(name, resolved(one, schema), !optional && schema.required?.includes(name)));
  const values = () => Object.fromEntries(inputs.filter((one) => !one.empty()).map((one) => [one.name, one.read()]));
  return { fields: inputs.map((one) => one.label), values: () => (optional && !inputs.some((one) => one.edited()) ? null : values()) };
}
