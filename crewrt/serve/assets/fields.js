// The fields of a form, made from a JSON Schema.

const DEEPEST = 3;

/** A schema with its reference followed. Of "this or null", and of "text or something else", it is the first. */
function plainSchema(schema, definitions) {
  const { $ref, anyOf, allOf, ...own } = isProps(schema) ? schema : {};
  if ($ref) return { ...plainSchema(definitions[$ref.split("/").at(-1)], definitions), ...own };
  const options = (anyOf ?? allOf ?? []).filter((option) => option.type !== "null");
  const option = options.length === 1 ? options[0] : options.find((each) => each.type === "string");
  if (option) return { ...plainSchema(option, definitions), ...own };
  if ("const" in own) own.enum = [own.const];
  if (Array.isArray(own.type) && own.type.includes("string")) own.type = "string";
  return own;
}

function kindOf({ type, format, enum: options, properties }, items, depth) {
  if (format === "binary") return "file";
  if (items.format === "binary") return "files";
  if (options || type === "boolean") return "menu";
  if (type === "integer" || type === "number") return "number";
  if (type === "string") return format === "date" ? "date" : "text";
  if (type === "array" && items.type === "string") return "lines";
  if (type === "object" && properties && depth < DEEPEST) return "group";
  return type ? "json" : "any";
}

/** The fields for an object's properties. A field's `path` is how the server names it in an error. */
function fieldsOf(schema, definitions, path, depth = 0) {
  return Object.entries(schema.properties ?? {}).map(([name, given]) => {
    const own = plainSchema(given, definitions);
    const kind = kindOf(own, plainSchema(own.items, definitions), depth);
    const field = { name, path: `${path}.${name}`, kind, isRequired: schema.required?.includes(name) ?? false };
    Object.assign(field, { hint: own.description, start: own.default ?? null, options: own.enum ?? [true, false] });
    if (kind === "group") field.fields = fieldsOf(own, definitions, field.path, depth + 1);
    return field;
  });
}

function optionLabel(option) {
  if (typeof option !== "boolean") return asText(option);
  return option ? "Yes" : "No";
}

/** What a field holds at first: its default, as it would be typed. */
function startText({ kind, start = null, options }) {
  if (start === null) return "";
  if (kind === "menu") return `${options.findIndex((option) => asText(option) === asText(start))}`;
  if (kind === "lines") return start.join("\n");
  return kind === "json" ? JSON.stringify(start) : asText(start);
}

function controlView(field, props) {
  if (field.kind === "file" || field.kind === "files")
    return el("input", { ...props, type: "file", multiple: field.kind === "files" });
  props.value = startText(field);
  if (field.kind === "menu") {
    const options = field.options.map((option, index) => [`${index}`, optionLabel(option)]);
    return choice(props, props.value ? options : [["", field.isRequired ? "Choose…" : "Not given"], ...options]);
  }
  if (field.kind === "number") return el("input", { ...props, class: { short: true } });
  if (field.kind === "date") return el("input", { ...props, type: "date", class: { short: true } });
  if (field.kind === "line") return el("input", { ...props, dir: "auto" });
  const isJson = field.kind === "json";
  return el("textarea", { ...props, rows: 1, dir: isJson ? "ltr" : "auto", class: { code: isJson } });
}

const KIND_NOTES = { lines: "one to a line", json: "JSON", number: "a number" };

/** `problems` has a message for each path that was refused. */
function fieldView(field, problems) {
  const { path, kind, hint } = field;
  const id = `field-${encodeURIComponent(path)}`;
  const title = [
    named(field.label ?? field.name),
    " ",
    el("small", joined(!field.isRequired && "optional", KIND_NOTES[kind])),
  ];
  const below = el(
    ".below",
    { id: `${id}-about` },
    hint && el("p.note", { dir: "auto" }, hint),
    problemView(problems.get(path)),
  );
  if (kind === "group")
    return el(
      "fieldset",
      { key: path },
      el("legend", title),
      below,
      field.fields.map((each) => fieldView(each, problems)),
    );
  const props = { id, name: path, "aria-describedby": `${id}-about`, "aria-required": `${Boolean(field.isRequired)}` };
  props["aria-invalid"] = problems.has(path) && "true";
  return el(".field", { key: path }, el("label", { for: id }, title), controlView(field, props), below);
}

function readNumber(typed) {
  if (!Number.isFinite(Number(typed))) throw new SyntaxError();
  return /^-?[1-9]\d*$/.test(typed.trim()) ? parseExactly(typed) : Number(typed);
}

/** An input of no stated type is text, unless it is plainly data. */
function readAny(typed) {
  try {
    return parseExactly(typed);
  } catch {
    return typed;
  }
}

const READERS = {
  menu: (typed, field) => field.options[typed],
  number: readNumber,
  lines: (typed) => typed.split("\n").filter((line) => line.trim()),
  json: parseExactly,
  any: readAny,
};

/** What was entered in `fields`, by name. What was left as it was is left out. Files and problems go in `found`. */
function readFields(form, fields, found) {
  const values = new Map();
  for (const field of fields) {
    const value =
      field.kind === "group"
        ? readGroup(form, field, found)
        : readField(form.elements.namedItem(field.path), field, found);
    if (value !== undefined) values.set(field.name, value);
  }
  return Object.fromEntries(values);
}

function readGroup(form, group, found) {
  const inner = { files: found.files, problems: new Map() };
  const value = readFields(form, group.fields, inner);
  const isUntouched =
    Object.keys(value).length === 0 && [...inner.problems.values()].every((problem) => problem === MISSING);
  if (isUntouched && !group.isRequired) return undefined;
  for (const [path, problem] of inner.problems) found.problems.set(path, problem);
  return value;
}

const MISSING = "This is required.";

function readField({ value: typed, files }, field, found) {
  if (!field.isRequired && typed === startText(field)) return undefined;
  const mayBeEmpty = field.kind === "lines" || (field.kind === "text" && !field.isRequired);
  if (!typed.trim() && !mayBeEmpty) {
    if (field.isRequired) found.problems.set(field.path, MISSING);
    return undefined;
  }
  if (files) {
    found.files.push(...[...files].map((file) => [field.name, file]));
    return undefined;
  }
  try {
    return (READERS[field.kind] ?? String)(typed, field);
  } catch {
    found.problems.set(field.path, field.kind === "number" ? "This is not a number." : "This is not valid JSON.");
    return undefined;
  }
}

/** The path of the field that an error is about: the deepest that holds the place which it names. */
function pathFor(fields, place) {
  const field = fields.find(
    ({ path }) => place === path || place?.startsWith(`${path}.`) || place?.startsWith(`${path}[`),
  );
  return (field?.fields && pathFor(field.fields, place)) ?? field?.path;
}
