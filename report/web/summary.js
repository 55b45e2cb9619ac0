// The sidebar that says how the run went, and points to its findings and its worst lines.

const FIRST_FINDINGS = 5;
const FIRST_WORST_LINES = 3;

function sidebarEntry(link, heading, figure, ...lines) {
  return html("li", {}, html("a", { class: "entry", href: link },
    html("span", { class: "heading" }, html("span", { class: "clipped" }, heading), html("b", { class: "number" }, figure)), lines));
}

function findingEntry(finding) {
  return sidebarEntry(linkToFinding(finding), [badgeOf(finding), " ", html("b", {}, finding.kind)], null,
    html("span", { class: "clipped place" }, [...new Set(finding.sides.map(whereIs))].join(" and ")),
    html("span", { class: "clipped faint", title: finding.message }, finding.message));
}

function worstLineEntry(measure, { kernel, kernels, file, line, row, place, text, counts }) {
  const others = kernels > 1 ? ` and ${kernels - 1} more` : "";
  const where = report.kernels.length > 1 ? `, in ${report.kernels[kernel].name}${others}` : "";
  const note = measure.describe(counts) + where;
  return sidebarEntry(linkTo("code", { kernel, measure: measure.counter, file, line, row }),
    html("span", { class: "place" }, isPresent(file) ? placeName(file, line) : fileName(place)), brief(counts[measure.counter]),
    html("code", { class: "clipped", title: text }, text), html("span", { class: "clipped faint", title: note }, note));
}

function sidebarSection(id, heading, figure, items, render, firstCount) {
  const list = html("ol");
  const more = fillInPages(list, items, render, firstCount);
  return html("section", { id }, html("h3", {}, heading, html("span", { class: "faint number" }, figure)), list, html("div", {}, more));
}

function summarySidebar() {
  const totals = sumOfCounts(report.kernels.map((kernel) => kernel.counts));
  const launches = report.kernels.reduce((sum, kernel) => sum + kernel.launches, 0);
  const first = tellingMeasure(totals);
  const measures = totals.warp_instructions > 0 ? new Set([first, CONFLICTS, UNCOALESCED, DIVERGENCE, INSTRUCTIONS]) : [];
  return html("aside", { id: "summary", "aria-label": "Summary" },
    html("section", {},
      openFindings.length > 0 ? html("h2", { class: "bad" }, `✗ ${counted(openFindings.length, "finding")}`) : html("h2", {}, "No findings"),
      report.ending && html("p", { class: "bad" }, report.ending),
      html("p", {}, `${counted(launches, "launch", "launches")} of ${counted(report.kernels.length, "kernel")}`),
      html("p", { class: "faint" }, report.checks)),
    openFindings.length > 0 && sidebarSection("summary-findings", "Findings", null, openFindings, findingEntry, FIRST_FINDINGS),
    [...measures].map((measure) => sidebarSection(`worst-${measure.counter}`, measure.heading,
      totals[measure.counter] > 0 ? `${brief(totals[measure.counter])} in all` : "none",
      report.worst_lines[measure.counter], (line) => worstLineEntry(measure, line), FIRST_WORST_LINES)));
}
