// Where in a buffer the interpreter and the GPU differ, with the values of the elements in a chosen cell.

const MOST_VALUES_SHOWN = 256;

/** Marks the characters of a value from the first that the other value does not share, in each word. */
function markedValue(value, other) {
  const others = other.split(" ");
  return value.split(" ").map((word, index) => {
    const same = [...word].findIndex((character, at) => character !== others[index]?.[at]);
    return [index > 0 && " ", same < 0 ? word : [word.slice(0, same), html("mark", {}, word.slice(same))]];
  });
}

class DifferenceMap {
  /** From the whole buffer to the part that is shown. */
  #zooms = [];
  #counts = [];
  #cells = [];
  #chosen = 0;

  constructor(buffer) {
    this.buffer = buffer;
    const stored = unpack(buffer.block);
    const { grain, row_length: rowLength } = stored;
    this.grain = grain;
    const edges = runningSums(stored.run_edges);
    this.runs = stored.run_counts.map((count, index) =>
      ({ start: edges[2 * index] * grain, end: edges[2 * index + 1] * grain, density: count / grain }));
    this.values = runningSums(stored.indexes).map((index, at) => ({ index, interpreter: stored.interpreter[at], gpu: stored.gpu[at] }));

    this.map = html("div", { class: "map", role: "listbox", tabindex: 0, "aria-label": `Map of ${buffer.name}`,
      onclick: (event) => this.#click(event), ondblclick: () => this.#zoomIn(), onkeydown: (event) => this.#press(event) });
    this.legend = html("div", { class: "legend" });
    this.panel = html("div", { class: "stack chosen-cell", "aria-live": "polite" });
    this.zoomIn = html("button", { type: "button", class: "zoom-in", title: "Enter, or a double click", onclick: () => this.#zoomIn() }, "Zoom in");
    this.zoomOut = html("button", { type: "button", class: "zoom-out", title: "Escape", onclick: () => this.#zoomOut() }, "Zoom out");
    const numberBox = (name, least, value, onChange) => html("input", { type: "number", class: name, min: least, value,
      max: buffer.elements - 1 + least, onchange: ({ target }) => target.reportValidity() && onChange(Number(target.value)) });
    const jump = (label, index) => [` ${label} `, html("button", { type: "button", onclick: () => this.#goTo(index) }, whole(index))];
    this.element = html("article", { class: "buffer card stack" },
      html("h2", {}, html("code", {}, buffer.type), ` ${buffer.name}: `,
        html("span", { class: "bad" }, `${whole(buffer.count)} of ${counted(buffer.elements, "element")} differ${buffer.count === 1 ? "s" : ""}`),
        html("span", { class: "faint" }, ` (${percent(buffer.count, buffer.elements)})`)),
      html("div", { class: "bar" },
        html("span", {}, jump("First", stored.first), buffer.count > 1 && [jump("last", stored.last), jump("furthest apart", stored.furthest)]),
        html("label", {}, "Go to ", numberBox("go-to", 0, null, (index) => this.#goTo(index))),
        grain === 1 && html("label", { title: "Draws the buffer as a matrix" }, "Row length ",
          numberBox("row-length", 1, rowLength || null, (length) => this.#start(length, stored.first))),
        html("span", {}, this.zoomIn, " ", this.zoomOut)),
      html("div", { class: "buffer-body" }, html("div", { class: "stack" }, this.map, this.legend), this.panel));
    this.#start(grain === 1 ? rowLength : 0, stored.first);
  }

  get #tiling() {
    return this.#zooms.at(-1);
  }

  #start(rowLength, element) {
    const { elements } = this.buffer;
    this.#zooms = [rowLength > 0 ? Tiling.ofMatrix(0, elements, rowLength, rowLength, Math.ceil(elements / rowLength))
      : Tiling.ofRange(0, elements, this.grain)];
    this.#draw(element);
  }

  #goTo(element) {
    this.#zooms.length = 1;
    while (this.#tiling.canZoom) this.#zooms.push(this.#tiling.zoomedTo(this.#tiling.cellOf(element)));
    this.#draw(element);
  }

  #zoomIn() {
    if (!this.#tiling.canZoom) return;
    this.#zooms.push(this.#tiling.zoomedTo(this.#chosen));
    this.#draw();
  }

  #zoomOut() {
    if (this.#zooms.length > 1) this.#draw(this.#zooms.pop().origin);
  }

  /** Chooses the cell of the element, or else the first that differs. */
  #draw(element) {
    const tiling = this.#tiling;
    const { rows, columns, cellWidth, cellHeight, pitch } = tiling;
    this.#counts = tiling.countsOf(this.runs);
    this.#cells = range(rows * columns).map((cell) => {
      const { elements } = tiling.boundsOf(cell);
      const count = this.#counts[cell];
      const [look, sign] = elements === 0 ? ["beyond"] : count === 0 ? [] : count === elements ? ["all", "×"]
        : 2 * count > elements ? ["most", "+"] : ["some", "·"];
      return html("div", { id: `cell-${this.buffer.block}-${cell}`, class: classes("cell", look), role: "option", "data-cell": cell,
        title: elements > 0 && this.#describe(cell) }, sign);
    });
    this.map.style.setProperty("--columns", columns);
    this.map.style.setProperty("--cell", columns <= 16 && rows <= 16 ? "26px" : "14px");
    fill(this.map, range(rows).map((row) => {
      const { first } = tiling.boundsOf(row * columns);
      return [html("span", { class: "index", "aria-hidden": "true" }, tiling.isMatrix ? `row ${whole(Math.floor(first / pitch))}` : whole(first)),
        this.#cells.slice(row * columns, (row + 1) * columns)];
    }));
    fill(this.legend, cellWidth * cellHeight === 1
      ? [html("b", {}, "A cell is one element."), legendItem("same", "agrees"), legendItem("all", "differs", "×")]
      : [html("b", {}, `A cell is ${tiling.isMatrix ? `${whole(cellHeight)} × ` : ""}${whole(cellWidth)} elements.`), legendItem("same", "none differ"),
        legendItem("some", "some", "·"), legendItem("most", "most", "+"), legendItem("all", "all", "×")]);
    this.zoomIn.disabled = !tiling.canZoom;
    this.zoomOut.disabled = this.#zooms.length === 1;
    this.zoomIn.parentElement.hidden = !this.#zooms[0].canZoom;
    this.#choose(isPresent(element) ? tiling.cellOf(element) : Math.max(this.#counts.findIndex((count) => count > 0), 0));
  }

  #describe(cell) {
    const { isMatrix, pitch } = this.#tiling;
    const { first, width, height, elements } = this.#tiling.boundsOf(cell);
    const span = (noun, from, count) => (count === 1 ? `${noun} ${whole(from)}` : `${noun}s ${whole(from)} to ${whole(from + count - 1)}`);
    const where = isMatrix ? `${span("Row", Math.floor(first / pitch), height)}, ${span("column", first % pitch, width)}` : span("Element", first, elements);
    const count = this.#counts[cell];
    return elements === 1 ? `${where} ${count > 0 ? "differs" : "agrees"}` : `${where}: ${whole(count)} of ${whole(elements)} differ`;
  }

  #choose(cell) {
    this.#cells[this.#chosen]?.removeAttribute("aria-selected");
    this.#chosen = cell;
    this.#cells[cell].setAttribute("aria-selected", "true");
    this.map.setAttribute("aria-activedescendant", this.#cells[cell].id);
    const kept = this.values.filter(({ index }) => this.#tiling.cellOf(index) === cell);
    const shown = kept.slice(0, MOST_VALUES_SHOWN);
    const count = this.#counts[cell];
    const remark = kept.length < count ? `The page holds the values of ${kept.length === 0 ? "none" : whole(kept.length)} of those that differ here.` : "";
    fill(this.panel, html("h3", {}, this.#describe(cell)),
      shown.length > 0 && html("div", { class: "values" }, html("table", {},
        html("tr", {}, html("th", { class: "number" }, "element"), html("th", {}, "interpreter"), html("th", {}, "GPU")),
        shown.map(({ index, interpreter, gpu }) => html("tr", {}, html("td", { class: "number" }, whole(index)),
          html("td", {}, markedValue(interpreter, gpu)), html("td", {}, markedValue(gpu, interpreter)))))),
      html("p", { class: "faint" }, remark, shown.length < kept.length && ` These are the first ${shown.length}; zoom in for the rest.`));
  }

  #click(event) {
    if (event.target.dataset.cell) this.#choose(Number(event.target.dataset.cell));
  }

  #press(event) {
    const { columns } = this.#tiling;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    const differing = range(this.#cells.length).filter((cell) => this.#counts[cell] > 0);
    if (event.key === "Enter") this.#zoomIn();
    else if (event.key === "Escape") this.#zoomOut();
    else if (event.key === "n") this.#choose(differing.find((cell) => cell > this.#chosen) ?? this.#chosen);
    else if (event.key === "p") this.#choose(differing.findLast((cell) => cell < this.#chosen) ?? this.#chosen);
    else if (!step) return;
    else if (this.#cells[this.#chosen + step]?.matches(":not(.beyond)")) this.#choose(this.#chosen + step);
    event.preventDefault();
  }
}
