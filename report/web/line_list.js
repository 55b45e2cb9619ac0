// A pane of lines, of which only those in view are in the document.

const ROW_HEIGHT = 20;
const ROWS_BEYOND_VIEW = 30;

/**
 * Its content has `count`, `numberOf(index)`, `textOf(index)`, `syntax`, and `lookOf(index)`, which gives a row's
 * `amount`, `most`, `inlined`, `neverRan`, `isRelated` and `marks`.
 */
class LineList {
  #content = null;
  #chosen = null;
  #drawn = null;

  constructor(id, label, onChoose) {
    this.id = id;
    this.onChoose = onChoose;
    this.heading = html("span", { class: "clipped" });
    this.notice = html("p", { class: "notice", hidden: "" });
    this.rows = html("div", { role: "presentation", onclick: (event) => this.#click(event) });
    this.scroller = html("div", { class: "lines", role: "listbox", tabindex: 0, "aria-label": label,
      onscroll: () => this.#draw(), onkeydown: (event) => this.#press(event) }, this.rows);
    const finder = html("input", { type: "search", placeholder: "Find, or line", "aria-label": `Find in ${label}`,
      onkeydown: (event) => event.key === "Enter" && this.#find(event.target, event.shiftKey ? -1 : 1) });
    this.element = html("div", { id, class: "pane" },
      html("div", { class: "pane-heading" }, html("b", {}, label), this.heading, finder), this.notice, this.scroller);
    new ResizeObserver(() => this.#draw()).observe(this.scroller);
  }

  /** Scrolls only if the chosen row is out of view. */
  show(content, chosen, notice) {
    this.#content = content;
    this.#chosen = chosen;
    this.#drawn = null;
    fill(this.notice, notice).hidden = !notice;
    this.rows.style.height = `${content.count * ROW_HEIGHT}px`;
    this.rows.style.setProperty("--digits", `${String(content.numberOf(content.count - 1)).length}ch`);
    if (isPresent(chosen)) {
      const { scrollTop, clientHeight } = this.scroller;
      const top = chosen * ROW_HEIGHT;
      const nearest = clamp(scrollTop, top + ROW_HEIGHT - clientHeight, top);
      const isNear = Math.abs(nearest - scrollTop) <= ROW_HEIGHT;
      this.scroller.scrollTop = isNear ? nearest : top - Math.floor(clientHeight / 2 / ROW_HEIGHT) * ROW_HEIGHT;
      this.scroller.setAttribute("aria-activedescendant", `${this.id}-${chosen}`);
    } else {
      this.scroller.removeAttribute("aria-activedescendant");
    }
    this.#draw();
  }

  #draw() {
    if (!this.#content) return;
    const { scrollTop, clientHeight } = this.scroller;
    const top = Math.floor(scrollTop / ROW_HEIGHT);
    const bottom = Math.min(Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT), this.#content.count);
    if (this.#drawn && this.#drawn.first <= top && bottom <= this.#drawn.end) return;
    const first = Math.max(top - ROWS_BEYOND_VIEW, 0);
    const end = Math.min(bottom + ROWS_BEYOND_VIEW, this.#content.count);
    this.#drawn = { first, end };
    this.rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
    fill(this.rows, range(end - first).map((offset) => this.#row(first + offset)));
  }

  #row(index) {
    const content = this.#content;
    const { amount, most, inlined, neverRan, isRelated, marks } = content.lookOf(index);
    const shown = amount > 0 ? brief(amount) : inlined > 0 ? `(${brief(inlined)})` : neverRan ? "∅" : "";
    return html("div",
      { id: `${this.id}-${index}`, role: "option", "aria-selected": String(index === this.#chosen),
        "aria-posinset": index + 1, "aria-setsize": content.count, "data-index": index, "data-line": content.numberOf(index),
        class: classes("row", amount > 0 && `heat-${heatOf(amount, most)}`, neverRan && "never-ran", isRelated && "related") },
      html("span", { class: "gutter" },
        html("span", { class: "marks" }, marks.length > 0 && badgeOf(marks[0].finding)),
        html("span", { class: classes("amount", !(amount > 0) && "faint"), title: amount > 0 && whole(amount),
          "--share": amount > 0 && `${(100 * amount) / most}%` }, shown),
        html("span", { class: "line-number" }, content.numberOf(index))),
      html("span", { class: "text" }, highlighted(content.textOf(index), content.syntax)),
      [...new Set(marks.map(labelOf))].slice(0, 3).map((label) => html("span", { class: "label" }, label)));
  }

  #click(event) {
    const row = event.target.closest(".row");
    // Drawing the rows again would lose the text that is being selected.
    if (row && getSelection().isCollapsed) this.onChoose(Number(row.dataset.index));
  }

  #press(event) {
    const page = Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 1;
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[event.key];
    if (step === undefined || this.#content.count === 0) return;
    event.preventDefault();
    const from = this.#chosen ?? Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
    this.onChoose(clamp(from + step, 0, this.#content.count - 1));
  }

  /** The browser's own search sees only the rows that are drawn. */
  #find(input, direction) {
    const { count, numberOf, textOf } = this.#content;
    const wanted = input.value.toLowerCase();
    const isWanted = /^\d+$/.test(wanted) ? (index) => numberOf(index) === Number(wanted)
      : (index) => textOf(index).toLowerCase().includes(wanted);
    const start = this.#chosen ?? -1;
    const found = range(count).map((step) => (start + direction * (step + 1) + 2 * count) % count).find(isWanted);
    input.setAttribute("aria-invalid", String(found === undefined));
    if (found !== undefined) this.onChoose(found);
  }
}
