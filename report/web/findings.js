// Faults, the sanitizer's reports and verdicts: as a list, and as marks on lines.

/** Each side of each finding, by its line of source and by its row of PTX. */
const marksByLine = new Map();
const marksByRow = new Map();
report.findings.forEach((finding, index) => {
  finding.index = index;
  for (const side of finding.sides) {
    if (isPresent(side.file)) addTo(marksByLine, `${side.file}:${side.line}`, { finding, side });
  }
  for (const { side: number, kernel, row } of finding.marks) {
    const side = finding.sides[number];
    addTo(marksByRow, `${kernel}:${row}`, { finding, side });
    if (!isPresent(side.row)) Object.assign(side, { kernel, row });
  }
});
const openFindings = report.findings.filter((finding) => !finding.is_suppressed);

function kernelNamesOf(finding) {
  return finding.kernels.map((kernel) => report.kernels[kernel].name);
}

function badgeOf(finding) {
  return html("span", { class: classes("badge", finding.is_suppressed && "muted"), title: `Finding ${finding.index + 1}: ${finding.kind}` },
    finding.index + 1);
}

function labelOf({ finding, side }) {
  return `${finding.kind}${finding.sides.length > 1 ? `: ${side.role}` : ""}${finding.is_suppressed ? " (suppressed)" : ""}`;
}

function whereIs(side) {
  return isPresent(side.file) ? placeName(side.file, side.line) : fileName(side.place);
}

/** Null for a side that is in no kernel's code, such as a call by the host. */
function linkToSide(side) {
  return isPresent(side.row) ? linkTo("code", { kernel: side.kernel, file: side.file, line: side.line, row: side.row }) : null;
}

function linkToFinding(finding) {
  return finding.sides.map(linkToSide).find(isPresent) ?? linkTo("findings", { finding: finding.index });
}

function excerptOf(side) {
  const syntax = isPresent(side.file) ? syntaxForFile(report.files[side.file].path) : PTX_SYNTAX;
  return html("div", { class: "excerpt" }, side.excerpt.map(([number, text]) =>
    html("div", { class: classes(number === side.line && "here") }, html("span", { class: "line-number" }, number), highlighted(text, syntax))));
}

function sideCard(side) {
  const link = linkToSide(side);
  return html("div", { class: "side stack" },
    html("p", {}, html("b", {}, side.role), " at ",
      html(link ? "a" : "span", { href: link, title: report.files[side.file]?.path ?? side.place }, whereIs(side)),
      html("span", { class: "faint" }, side.actor && `, ${side.actor}`)),
    side.excerpt.length > 0 && excerptOf(side),
    side.instruction && html("code", { class: "faint" }, side.instruction),
    side.notes.map((note) => html("p", { class: "faint" }, note)));
}

function findingCard(finding) {
  return html("article", { id: `finding-${finding.index}`, class: classes("finding card stack", finding.is_suppressed && "muted") },
    html("h2", {}, badgeOf(finding), ` ${finding.kind} `,
      html("span", { class: "faint" }, finding.is_suppressed && "(suppressed) ", finding.count > 1 && `×${whole(finding.count)}`)),
    html("p", {}, finding.message),
    finding.kernels.length > 1 && html("p", { class: "faint" }, `In ${counted(finding.kernels.length, "kernel")}: ${kernelNamesOf(finding).join(", ")}`),
    html("div", { class: "sides" }, finding.sides.map(sideCard)),
    finding.hint && html("p", { class: "notice" }, finding.hint),
    html("details", {}, html("summary", {}, "As it was printed"), html("pre", {}, finding.text)));
}

function findingsView(root) {
  const list = html("div");
  const more = html("div");
  const show = (filter, firstCount = 50) => {
    const found = report.findings.filter((each) => matches([each.kind, each.text, ...kernelNamesOf(each)].join(" "), filter));
    fill(more, fillInPages(list, found, findingCard, firstCount), found.length === 0 && html("p", { class: "more" }, "No finding matches."));
  };
  const filter = filterBox("Filter findings", show);
  if (report.findings.length === 0) {
    fill(root, html("h2", {}, "No findings"), html("p", { class: "faint" }, report.checks));
    return { show() {} };
  }
  fill(root, filter, list, more);
  show("");
  return {
    show({ finding }) {
      if (!report.findings[finding]) return;
      filter.value = "";
      show("", finding + 50);
      const card = document.getElementById(`finding-${finding}`);
      card.setAttribute("aria-current", "true");
      card.scrollIntoView({ block: "nearest" });
    },
  };
}
