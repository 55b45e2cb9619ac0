// The kernels, as a table to sort and filter.

function shapeText({ grid, block }) {
  return `${grid} × ${block}`;
}

function kernelColumns() {
  const ifCounted = (valueOf) => (kernel) => (kernel.is_counted ? valueOf(kernel) : null);
  const fraction = (key, heading, meaning, part, total) => ({ key, heading, meaning,
    valueOf: ifCounted((kernel) => part(kernel) / (total(kernel) || 1)), render: (kernel) => percent(part(kernel), total(kernel) || 1) });
  const ofMeasure = ({ counter, heading, meaning }, name = heading) =>
    ({ key: counter, heading: name, meaning, hasShare: true, valueOf: ifCounted((kernel) => kernel.counts[counter]) });
  const columns = [
    { key: "name", heading: "Kernel", isText: true, valueOf: (kernel) => kernel.name, render: (kernel) => [
      html(isPresent(kernel.block) ? "a" : "span",
        { class: "clipped", title: kernel.name, href: isPresent(kernel.block) && linkTo("code", { kernel: kernel.index }) }, kernel.name),
      kernel.signature !== kernel.name && html("code", { class: "clipped faint", title: `${kernel.signature}\n${kernel.symbol}` }, kernel.signature)] },
    { key: "findings", heading: "Findings", valueOf: (kernel) => kernel.findings,
      render: (kernel) => (kernel.findings > 0 ? html("b", { class: "bad" }, `✗ ${kernel.findings}`) : "0") },
    { key: "launches", heading: "Launches", valueOf: (kernel) => kernel.launches },
    { key: "threads", heading: "Grid × block", meaning: "That of most launches. It sorts by the number of threads.",
      valueOf: (kernel) => kernel.shapes[0]?.threads ?? null,
      render: ({ shapes }) => html("span", { title: shapes.map((shape) => `${shapeText(shape)}: ${counted(shape.launches, "launch", "launches")}`).join("\n") },
        shapeText(shapes[0]), shapes.length > 1 && " …") },
    ofMeasure(INSTRUCTIONS, "Warp instructions"),
    fraction("lanes", "Lanes active", "The share of a warp's 32 lanes that took part in an instruction",
      (kernel) => kernel.counts.thread_instructions, (kernel) => 32 * kernel.counts.warp_instructions),
    ofMeasure(DIVERGENCE), ofMeasure(UNCOALESCED), ofMeasure(CONFLICTS),
    fraction("ran", "PTX that ran", "The share of its instructions that ran at all", (kernel) => kernel.instructions_run, (kernel) => kernel.instructions),
  ];
  return columns.filter((column) => report.kernels.some((kernel) => isPresent(column.valueOf(kernel))));
}

function kernelsView(root) {
  if (report.kernels.length === 0) {
    fill(root, html("h2", {}, "No kernel was launched"));
    return { show() {} };
  }
  report.kernels.forEach((kernel, index) => Object.assign(kernel, { index, findings: 0 }));
  for (const finding of openFindings) {
    for (const index of finding.kernels) ++report.kernels[index].findings;
  }
  const columns = kernelColumns();
  for (const column of columns) column.most = column.valueOf(greatest(report.kernels, column.valueOf));
  const state = { filter: "", column: columns.find(({ key }) => key === INSTRUCTIONS.counter) ?? columns[1], direction: -1 };
  const collator = new Intl.Collator("en", { numeric: true });

  const cellOf = (kernel, column) => {
    const value = column.valueOf(kernel);
    const hasShare = column.hasShare && value > 0;
    return html("td", { class: classes(!column.isText && "number", hasShare && "share", value === 0 && "faint"), "data-column": column.key,
      "--share": hasShare && `${(100 * value) / column.most}%` }, !isPresent(value) ? "–" : column.render?.(kernel) ?? whole(value));
  };
  const headings = columns.map((column) => html("th", { scope: "col", class: classes(!column.isText && "number"), "data-column": column.key },
    html("button", { type: "button", title: column.meaning, onclick: () => sortBy(column) }, column.heading)));
  const body = html("tbody");
  const more = html("div");
  const tally = html("span", { id: "kernel-tally", class: "faint", role: "status" });
  const draw = () => {
    const { filter, column, direction } = state;
    const order = column.isText ? collator.compare : (a, b) => (a ?? -1) - (b ?? -1);
    const kernels = report.kernels.filter((kernel) => matches(`${kernel.name} ${kernel.signature} ${kernel.symbol}`, filter))
      .sort((a, b) => direction * order(column.valueOf(a), column.valueOf(b)));
    headings.forEach((heading, index) =>
      heading.setAttribute("aria-sort", columns[index] !== column ? "none" : direction > 0 ? "ascending" : "descending"));
    fill(more, fillInPages(body, kernels, (kernel) => html("tr", {}, columns.map((each) => cellOf(kernel, each)))));
    fill(tally, `${whole(kernels.length)} of ${counted(report.kernels.length, "kernel")}. A heading sorts by its column.`);
  };
  const sortBy = (column) => {
    state.direction = column === state.column ? -state.direction : column.isText ? 1 : -1;
    state.column = column;
    draw();
  };
  const filter = filterBox("Filter kernels", (text) => {
    state.filter = text;
    draw();
  });
  fill(root, html("div", { class: "bar" }, filter, tally), html("table", {}, html("thead", {}, html("tr", {}, headings)), body), more);
  draw();
  return { show() {} };
}
