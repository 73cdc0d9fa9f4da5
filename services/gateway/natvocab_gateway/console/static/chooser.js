import { get, latest } from "./api.js";
import { button, empty, field, form, h, redraw } from "./dom.js";
import { keyed, NUMBERED, senseLabel } from "./reviewing.js";

// A dialog that finds an entity by a word. With `naming`, it asks for a name too, and the entity is the parent.
export function chooser({ title, naming, chosen }) {
  const name =
    naming !== undefined && h("input", { value: naming, maxlength: 80, required: true, dir: "auto" });
  const word = h("input", { type: "search", required: true, maxlength: 1000, dir: "auto", autofocus: true });
  const found = h("div.choices");
  const pick = (sense) => {
    if (name && !name.reportValidity()) return;
    dialog.close();
    chosen(sense, name && name.value);
  };
  const search = latest(
    () => get("senses", { text: word.value }),
    ({ senses }) => {
      redraw(
        found,
        senses.length
          ? senses
              .slice(0, NUMBERED)
              .map((sense, place) => keyed(`${place + 1}`, senseLabel(sense), () => pick(sense)))
          : empty("No entity has that name", "Try a more general word."),
      );
      found.querySelector("button")?.focus();
    },
  );
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", {}, title),
    form(
      search,
      name && field("Name", name),
      h("div.tools", {}, field(name ? "It is a kind of" : "Word or id", word), h("button", {}, "Search")),
    ),
    found,
    h(
      "p.tools",
      {},
      button("Cancel", () => dialog.close()),
    ),
  );
  return dialog;
}
