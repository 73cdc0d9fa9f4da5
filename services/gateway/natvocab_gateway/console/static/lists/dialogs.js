// The questions that the pages of the class list ask.

import { ApiError, get, respond } from "../api.js";
import { UNAIDED, button, counted, field, form, h, notify, number, redraw, typed, when } from "../dom.js";
import { senseLabel } from "../reviewing.js";
import { LONG_PATIENCE_MS } from "./editor.js";

const USUAL_SIZE = 80;
const MATCHES = 8;
const [PACKED_FROM_BYTES, LARGEST_UPLOAD_BYTES] = [2 ** 22, 12_000_000];
const TOO_LARGE =
  "Even packed, the file is over 12 MB.\n" +
  "Upload its classes alone, or ask an admin to run `natvocab dataset configure NAME --classes FILE`.";

// It stays open until `submit` has succeeded, so that an error shows beside what was typed.
export function ask(root, { title, action, submit, working = "Saving…" }, ...fields) {
  const state = h("p.outcome", { role: "alert" });
  const attempt = async () => {
    redraw(state, h("span.note", {}, working));
    try {
      const notes = await submit();
      if (Array.isArray(notes) && notes.length)
        redraw(
          state,
          notes.map((note) => h("span.note", {}, note)),
        );
      else dialog.close();
    } catch (error) {
      if (error.status === undefined) throw error;
      if (dialog.open) redraw(state, h("span.problem", {}, error.message));
      else notify(error.message);
    }
  };
  const tools = h(
    "p.tools",
    {},
    h("button.primary", {}, action),
    button("Close", () => dialog.close()),
  );
  const dialog = h(
    "dialog",
    { onclose: () => dialog.remove() },
    h("h2", {}, title),
    form(attempt, fields, state, tools),
  );
  dialog.setAttribute("aria-label", dialog.firstChild.textContent);
  root.appendChild(dialog).showModal();
  return dialog;
}

export function askName(root, { title, action, name = "", note, submit }) {
  const input = h("input", { ...UNAIDED, required: true, value: name, autofocus: true });
  ask(
    root,
    { title, action, submit: () => submit(input.value) },
    field("Name", input),
    h("p.note", {}, note),
  );
  input.select();
}

const radio = (value, checked, ...label) =>
  h(
    "label.choice",
    {},
    h("input", { type: "radio", name: "choice", value, checked, required: true }),
    h("span", {}, label),
  );

// Typing narrows the classes, arrows choose among them, and Enter takes the chosen one.
export function askClass(root, { title, action, classes, submit }) {
  const found = h("div.matches");
  const chosen = () => found.querySelector(":checked");
  const narrow = () => {
    const sought = input.value.trim().toLowerCase();
    const place = ({ name }) => (name.toLowerCase() === sought ? -1 : name.toLowerCase().indexOf(sought));
    const matches = classes
      .filter((one) => one.name.toLowerCase().includes(sought))
      .sort((one, other) => Math.sign(place(one)) - Math.sign(place(other)) || other.points - one.points);
    const option = ({ name, points }, at) =>
      radio(name, sought !== "" && at === 0, typed(name), h("span.count", {}, number(points)));
    redraw(found, matches.slice(0, MATCHES).map(option));
    input.setCustomValidity(matches.length ? "" : "No class has that in its name.");
  };
  const step = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const options = [...found.querySelectorAll("input")];
    if (!move || event.isComposing) return;
    event.preventDefault();
    options[options.indexOf(chosen()) + move]?.click();
  };
  const input = h("input", { ...UNAIDED, autofocus: true, oninput: narrow, onkeydown: step });
  narrow();
  ask(root, { title, action, submit: () => submit(chosen().value) }, field("Class", input), found);
}

export async function askSense(root, { name, entity }, submit) {
  const found = h("div.matches");
  const search = async (text) => {
    const { senses } = await get("senses", { text });
    if (text !== word.value) return;
    redraw(
      found,
      senses.map((one) => radio(one.entity, one.entity === entity, senseLabel(one))),
    );
    word.setCustomValidity(senses.length ? "" : "No entity has that name.");
  };
  const word = h("input", {
    ...UNAIDED,
    required: true,
    value: name,
    oninput: () => word.value.trim() && search(word.value),
  });
  await search(name);
  ask(
    root,
    {
      title: ["What does ", typed(name), " mean?"],
      action: "Choose",
      submit: () => submit(found.querySelector(":checked").value),
    },
    field("Word or id", word),
    found,
    h("p.note", {}, "The class then takes that entity and its kinds, and nothing that is only related."),
  );
  found.querySelector(":checked")?.focus();
}

export function replaced({ classes, changes: [last] }) {
  const changed = last && [
    ", last changed by ",
    typed(last.changed_by || "an admin"),
    ` on ${when(last.changed_time)}`,
  ];
  return (
    classes.length > 0 &&
    h(
      "p.warning",
      {},
      `This replaces the list of ${counted(classes.length, "class", "classes")}`,
      changed,
      ". You can undo it.",
    )
  );
}

// `ticked` are the names of classes to keep.
export function askDraft(root, described, ticked, replace) {
  const whole = { type: "number", min: 1, max: 100_000, step: 1 };
  const size = h("input", {
    ...whole,
    required: true,
    autofocus: true,
    value: described.classes.length || USUAL_SIZE,
  });
  const least = h("input", { ...whole, placeholder: "automatic" });
  const names = (example, value) =>
    h("input", { ...UNAIDED, maxlength: null, placeholder: `Such as: ${example}`, value });
  const [keep, bar, under] = [names("cap, hat", ticked.join(", ")), names("sky"), names("body part")];
  const split = (input) =>
    input.value
      .split(",")
      .map((one) => one.trim())
      .filter(Boolean);
  const submit = () =>
    replace("draft", {
      size: size.valueAsNumber,
      min_count: least.valueAsNumber || null,
      keep: split(keep),
      bar: split(bar),
      bar_under: split(under),
    });
  ask(
    root,
    { title: "Draft a class list", action: "Draft", working: "Reading every point…", submit },
    h("p.note", {}, "It takes the things with the most objects, and folds near-synonyms into one class."),
    h("div.tools", {}, field("Classes, at most", size), field("Objects that a class needs", least)),
    field("Keep, however rare", keep),
    field("Leave out", bar),
    field("Leave out with all their kinds", under),
    replaced(described),
  );
  size.select();
}

// A COCO file is large for its annotations, so it is packed to fit in a request.
async function encoded(file) {
  const isLarge = file.size > PACKED_FROM_BYTES && !file.name.endsWith(".gz");
  const stream = isLarge ? file.stream().pipeThrough(new CompressionStream("gzip")) : file.stream();
  const [reader, blob] = [new FileReader(), await new Response(stream).blob().catch(() => null)];
  if (!blob) throw new ApiError("The file cannot be read. Choose it again.", 400);
  if (blob.size > LARGEST_UPLOAD_BYTES) throw new ApiError(TOO_LARGE, 413);
  await new Promise((done) => ((reader.onload = done), reader.readAsDataURL(blob)));
  return { name: file.name + (isLarge ? ".gz" : ""), content: reader.result.split("base64,")[1] ?? "" };
}

export function askUpload(root, described, replace) {
  const input = h("input", { type: "file", required: true, multiple: true, autofocus: true });
  const submit = async () => replace("upload", { files: await Promise.all([...input.files].map(encoded)) });
  ask(
    root,
    { title: "Upload a class list", action: "Upload", working: "Reading the file…", submit },
    field("File", input),
    h(
      "p.note",
      {},
      "A name a line, a table, COCO JSON, YOLO's data.yaml, SKOS, OWL or a release. ",
      "With Open Images' hierarchy, choose its class descriptions too.",
    ),
    replaced(described),
  );
}

// Fetched, and not followed as a link, so that a refusal is shown and not saved. Gives the server's notes.
async function save(path, query) {
  const response = await respond("GET", path, { query, patience: LONG_PATIENCE_MS });
  const [, name] = response.headers.get("Content-Disposition").split('"');
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), LONG_PATIENCE_MS);
  return [`Downloaded ${name}.`, ...JSON.parse(response.headers.get("Natvocab-Notes") ?? "[]")];
}

// Of the list as it is now, or of a release.
export function askDownload(root, release = "") {
  const formats = h(
    "div.matches",
    { onchange: () => (objects.hidden = objects.disabled = format() === "csv") },
    radio(
      "csv",
      true,
      h("strong", {}, "The list"),
      h("span.gloss", {}, "CSV, which --classes and Upload take"),
    ),
    radio("coco", false, h("strong", {}, "COCO"), h("span.gloss", {}, "A box for each object, as JSON")),
    radio(
      "yolo",
      false,
      h("strong", {}, "YOLO"),
      h("span.gloss", {}, "data.yaml and labels, as ZIP, without the images"),
    ),
  );
  const format = () => formats.querySelector(":checked").value;
  const size = h("input", {
    pattern: " *[0-9]{1,6} *[xX×] *[0-9]{1,6} *",
    placeholder: "640x480",
    title: "Such as 640x480",
  });
  const box = h("input", { type: "number", min: 0, max: 1, step: "any", placeholder: "0.05" });
  const objects = h(
    "fieldset.tools",
    { hidden: true, disabled: true },
    field("Image size, where it is unknown", size),
    field("A click's box, as a share of the image", box),
  );
  const submit = () => {
    if (format() === "csv") return save("classes.csv", { release });
    const [image_width, image_height] = size.value.match(/\d+/g) ?? [0, 0];
    const query = { format: format(), release, image_width, image_height };
    return save("objects", box.value ? { ...query, click_box: box.value } : query);
  };
  ask(
    root,
    {
      title: release ? `Download ${release}` : "Download",
      action: "Download",
      working: "Preparing the file…",
      submit,
    },
    formats,
    objects,
    !release && h("p.note", {}, "Numbers may change as the list is edited. Those of a release never do."),
  );
}
