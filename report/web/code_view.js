// Source beside PTX. One choice, of a line of source and a row of PTX, decides all that is shown.

const NO_LINES_NOTICE = "This PTX names no source lines. For CUDA C++, compile with -lineinfo to see the source beside it.";

class CodeView {
  /** Has `kernel`, `listing` and `measure`, and of `file`, `line`, `row` and `space` what applies. */
  #choice = {};
  #ranking = [];
  #mostInRow = 0;
  #source = {};

  constructor(root) {
    const listed = range(report.kernels.length).filter((index) => isPresent(report.kernels[index].block));
    this.listed = listed;
    if (listed.length === 0) {
      fill(root, summarySidebar(), html("div", { class: "sheet" }, html("h2", {}, "No code to show"), html("p", { class: "faint" },
        report.kernels.length === 0 ? "No kernel was launched." : "A program's kernels are shown only where they have a finding.")));
      return;
    }
    this.kernelChoice = html("select", { id: "kernel-choice", "aria-label": "Kernel",
      onchange: () => (location.hash = linkTo("code", { kernel: this.kernelChoice.value })) },
    listed.map((index) => html("option", { value: index }, report.kernels[index].name)));
    this.fileChoice = html("select", { id: "file-choice", "aria-label": "File", onchange: () => this.#chooseFile(Number(this.fileChoice.value)) });
    this.measures = html("div", { id: "measures", class: "bar", role: "group", "aria-label": "Shade by" });
    this.measureButtons = MEASURES.map((measure) => html("button",
      { type: "button", "data-measure": measure.counter, title: measure.meaning, onclick: () => this.#chooseMeasure(measure) }));
    fill(this.measures, html("span", { class: "faint" }, "Shade by"), this.measureButtons);
    this.legend = html("div", { id: "legend", class: "legend" });
    this.sourcePane = new LineList("source", "Source", (index) => this.#chooseLine(this.#source.file, this.#source.numbers[index]));
    this.sourcePane.heading.replaceWith(this.fileChoice);
    this.ptxPane = new LineList("ptx", "PTX", (row) => this.#chooseRow(row));
    this.facts = html("div", { id: "line-facts", class: "stack" });
    this.access = html("div", { id: "access", class: "stack" });
    this.sidebar = summarySidebar();
    fill(root, this.sidebar, html("div", { id: "workbench" },
      html("div", { id: "toolbar", class: "stack" }, html("div", { class: "bar" }, this.kernelChoice, this.measures), this.legend),
      html("div", { id: "panes" }, this.sourcePane.element, this.ptxPane.element),
      html("div", { id: "details" }, this.facts, this.access)));
  }

  show(route) {
    if (this.listed.length === 0) return;
    if (!this.listed.includes(route.kernel)) {
      if (this.#choice.listing) return this.#draw();
      return this.show(this.#firstRoute());
    }
    const kernel = report.kernels[route.kernel];
    const isSame = route.kernel === this.#choice.kernel;
    const listing = isSame ? this.#choice.listing : new Listing(kernel);
    const measure = MEASURES.find((each) => each.counter === route.measure) ?? (isSame ? this.#choice.measure : tellingMeasure(kernel.counts));
    this.#choice = { kernel: route.kernel, listing };
    this.kernelChoice.value = route.kernel;
    this.kernelChoice.title = visible(kernel.signature);
    this.#useMeasure(measure);
    const row = route.row < listing.texts.length ? route.row : null;
    if (report.files[route.file] && route.line > 0) this.#chooseLine(route.file, route.line, row);
    else if (isPresent(row)) this.#chooseRow(row);
    else this.#choose(this.#ranking[0] ?? { row: Math.max(listing.stacks.findIndex((stack) => stack?.frames.length > 0), 0) });
  }

  /** Returns whether the key means anything. */
  press(key) {
    if (!report.kernels[this.#choice.kernel]?.is_counted) return false;
    const step = { n: 1, p: -1 }[key];
    if (MEASURES[key - 1]) this.#chooseMeasure(MEASURES[key - 1]);
    else if (step && this.#ranking.length > 0) this.#choose(this.#ranking[clamp(this.#rank() + step, 0, this.#ranking.length - 1)]);
    else return false;
    return true;
  }

  /** The first finding, or else the worst line of all. */
  #firstRoute() {
    const side = openFindings.flatMap((finding) => finding.sides).find((each) => isPresent(each.row));
    if (side) return side;
    const { counter } = tellingMeasure(sumOfCounts(report.kernels.map((kernel) => kernel.counts)));
    return { kernel: this.listed[0], measure: counter, ...report.worst_lines[counter][0] };
  }

  #rank() {
    const { file, line, row } = this.#choice;
    return this.#ranking.findIndex((each) => (isPresent(file) ? each.file === file && each.line === line : each.row === row));
  }

  #useMeasure(measure) {
    this.#choice.measure = measure;
    this.#ranking = this.#choice.listing.ranking(measure.counter);
    this.#mostInRow = (this.#choice.listing.columns[measure.counter] ?? []).reduce((most, each) => Math.max(most, each), 0);
  }

  #chooseMeasure(measure) {
    this.#useMeasure(measure);
    if (this.#ranking.length > 0) this.#choose(this.#ranking[0]);
    else this.#draw();
  }

  #choose({ file, line, row }) {
    if (isPresent(file)) this.#chooseLine(file, line);
    else this.#chooseRow(row);
  }

  #chooseFile(file) {
    const lines = [...(this.#choice.listing.files.get(file)?.keys() ?? [1])];
    this.#choose(this.#ranking.find((each) => each.file === file) ?? { file, line: greatest(lines, (line) => -line) });
  }

  #chooseLine(file, line, row = null) {
    const { kernel, listing, measure } = this.#choice;
    const worstRow = greatest(listing.rowsAt(file, line).all, (each) => listing.amount([each], measure.counter));
    this.#choice = { kernel, listing, measure, file, line, row: row ?? worstRow };
    this.#draw();
  }

  /** The line stays if the row is among its own, or was inlined there. */
  #chooseRow(row, space) {
    const { kernel, listing, measure, file, line } = this.#choice;
    const place = space && isPresent(file) ? { file, line } : listing.placeOf(row);
    this.#choice = { kernel, listing, measure, ...place, row, space };
    this.#draw();
  }

  #draw() {
    const choice = this.#choice;
    const { kernel, listing, measure, file, line, row } = choice;
    const rows = isPresent(file) ? listing.rowsAt(file, line).all : listing.stacks[row] ? [row] : [];
    const marks = (isPresent(file) ? marksByLine.get(`${file}:${line}`) : marksByRow.get(`${kernel}:${row}`)) ?? [];
    this.#drawToolbar();
    fill(this.facts, lineFacts(choice, rows, marks));
    fill(this.access, accessPanel(choice, rows, (request) => {
      this.#chooseRow(request.row, request.space);
      document.getElementById("access-choice").focus();
    }));
    this.#drawSource();
    this.#drawPtx(new Set(rows));
    const route = { kernel, measure: measure.counter, file, line, row };
    const isHere = (link) => [...new URLSearchParams(link.hash.slice(1))].every(([name, value]) => String({ view: "code", ...route }[name]) === value);
    for (const link of this.sidebar.querySelectorAll(".entry")) link.setAttribute("aria-current", String(isHere(link)));
    noteRoute("code", route);
  }

  #drawToolbar() {
    const { counts, is_counted: isCounted } = report.kernels[this.#choice.kernel];
    const chosen = this.#choice.measure;
    this.measures.hidden = !isCounted;
    MEASURES.forEach((measure, index) => {
      const button = fill(this.measureButtons[index], `${measure.name} `, html("span", { class: "faint" }, brief(counts[measure.counter])));
      button.setAttribute("aria-pressed", String(measure === chosen));
    });
    if (!isCounted) return fill(this.legend, "This launch was not counted, so its lines are not shaded.");
    const key = (name) => html("kbd", {}, name);
    const most = this.#ranking[0]?.amount;
    const scale = range(HEAT_LEVELS).map((level) => html("span", { class: `swatch heat-${level + 1}` }));
    fill(this.legend,
      html("span", {}, `${chosen.meaning}: `, most ? ["few ", scale, `up to ${brief(most)}`] : html("b", {}, "none in this kernel")),
      html("span", {}, "∅ never ran"),
      html("span", {}, "(N) in inlined code"),
      html("span", { class: "keys" }, key("1"), "–", key("4"), " measure, ", key("n"), " ", key("p"), " next and previous worst"));
  }

  /** The lines of a file. Those that the PTX names and the file lacks are there too, with no text. */
  #loadSource(file) {
    const { listing, line } = this.#choice;
    const { block } = report.files[file];
    const texts = this.#source.file === file ? this.#source.texts : isPresent(block) ? unpack(block) : [];
    const named = new Set([...(listing.files.get(file)?.keys() ?? []), ...(this.#choice.file === file ? [line] : [])]);
    const beyond = [...named].filter((number) => number > texts.length).sort((a, b) => a - b);
    this.#source = { file, texts, numbers: range(texts.length).map((index) => index + 1).concat(beyond) };
  }

  #drawSource() {
    const { kernel, listing, measure, line } = this.#choice;
    const files = [...new Set([...listing.files.keys(), this.#choice.file].filter(isPresent))];
    this.sourcePane.element.hidden = files.length === 0;
    if (files.length === 0) return;
    const file = this.#choice.file ?? (files.includes(this.#source.file) ? this.#source.file : files[0]);
    this.#loadSource(file);
    const { texts, numbers } = this.#source;
    const { path } = report.files[file];
    fill(this.fileChoice, files.map((each) => {
      const amount = this.#ranking.reduce((sum, ranked) => sum + (ranked.file === each ? ranked.amount : 0), 0);
      return html("option", { value: each, title: report.files[each].path },
        fileName(report.files[each].path), files.length > 1 && amount > 0 && ` (${brief(amount)})`);
    }));
    this.fileChoice.value = file;
    this.fileChoice.title = visible(path);
    const lookOf = (index) => {
      const { own, all } = listing.rowsAt(file, numbers[index]);
      return { amount: listing.amount(own, measure.counter), most: this.#ranking[0]?.amount, inlined: listing.amount(all, measure.counter),
        neverRan: report.kernels[kernel].is_counted && all.length > 0 && listing.amount(all, "warp_instructions") === 0,
        marks: marksByLine.get(`${file}:${numbers[index]}`) ?? [] };
    };
    const notice = texts.length === 0 ? `${path} could not be read when this page was written, so only its line numbers are shown.`
      : numbers.length > texts.length ? `${path} is shorter than the PTX says. It may have changed since it was compiled.` : null;
    this.sourcePane.show({ count: numbers.length, numberOf: (index) => numbers[index], textOf: (index) => texts[index] ?? "",
      syntax: syntaxForFile(path), lookOf }, isPresent(line) ? numbers.indexOf(line) : null, notice);
  }

  #drawPtx(related) {
    const { kernel, listing, measure, row } = this.#choice;
    const lookOf = (index) => ({
      amount: listing.amount([index], measure.counter), most: this.#mostInRow, isRelated: related.has(index),
      neverRan: report.kernels[kernel].is_counted && isPresent(listing.stacks[index]) && listing.amount([index], "warp_instructions") === 0,
      marks: marksByRow.get(`${kernel}:${index}`) ?? [],
    });
    const { name, ptx_file: ptxFile } = listing.functionOf(row ?? 0);
    fill(this.ptxPane.heading, ptxFile.startsWith("<") ? name : `${name}, in ${fileName(ptxFile)}`);
    this.ptxPane.show({ count: listing.texts.length, numberOf: (index) => listing.ptxLines[index], textOf: (index) => listing.texts[index],
      syntax: PTX_SYNTAX, lookOf }, row, listing.files.size === 0 && NO_LINES_NOTICE);
  }
}
