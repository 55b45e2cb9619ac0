// What is known of the chosen line: its findings, its counts, where its instruction was inlined, and its accesses.

function countsList(counts) {
  const facts = [
    ["Instructions", counts.warp_instructions, () => `, ${INSTRUCTIONS.describe(counts)}`],
    ["Branches", counts.branches, () => `, ${whole(counts.divergent_branches)} divergent`],
    ["Sectors", counts.sectors, () => ` in ${counted(counts.global_requests, "request")}; ${whole(counts.ideal_sectors)} would do`],
    ["Wavefronts", counts.wavefronts, () => ` in ${counted(counts.shared_requests, "request")}; ${counted(counts.bank_conflicts, "conflict")}`],
  ];
  return html("dl", {}, facts.filter(([, amount]) => amount > 0).map(([name, amount, more]) =>
    [html("dt", {}, name), html("dd", {}, html("b", {}, whole(amount)), more())]));
}

function markCard({ finding, side }) {
  const describe = (each) => {
    const link = each !== side && linkToSide(each);
    return html("p", {}, `${each.role} `, each === side ? "here" : ["at ", html(link ? "a" : "span", { href: link }, whereIs(each))],
      html("span", { class: "faint" }, each.actor && `, ${each.actor}`));
  };
  return html("div", { class: classes("finding card stack", finding.is_suppressed && "muted") },
    html("p", {}, badgeOf(finding), " ", html("a", { href: linkTo("findings", { finding: finding.index }) }, html("b", {}, finding.kind)),
      `: ${finding.message}`),
    finding.sides.map(describe));
}

function framesList({ kernel, listing, row }) {
  const { frames, own } = listing.stacks[row];
  return html("div", {}, html("h3", {}, `PTX line ${listing.ptxLines[row]} comes from`),
    html("ol", { id: "frames" }, frames.map(([file, line, name], depth) => {
      const { path, is_toolkit: isToolkit } = report.files[file];
      const link = (depth === own || !isToolkit) && linkTo("code", { kernel, file, line, row });
      return html("li", { class: "clipped", title: `${name} at ${path}:${line}` },
        html(link ? "a" : "span", { href: link }, placeName(file, line)), html("span", { class: "faint" }, name && ` in ${name}`));
    })));
}

function lineFacts(choice, rows, marks) {
  const { listing, file, line, row } = choice;
  const counts = listing.countsOf(rows);
  const hasInlined = isPresent(file) && listing.rowsAt(file, line).own.length < rows.length;
  const firstOfEach = marks.filter((mark, index) => marks.findIndex((other) => other.finding === mark.finding) === index);
  const remark = rows.length === 0 ? "This kernel has no instruction here."
    : !report.kernels[choice.kernel].is_counted ? null
    : counts.warp_instructions === 0 ? "It never ran."
    : hasInlined ? "With the code that is inlined here:" : null;
  return [
    html("h2", {}, isPresent(file) ? placeName(file, line) : `PTX line ${listing.ptxLines[row]}`),
    firstOfEach.slice(0, 20).map(markCard),
    remark && html("p", { class: "faint" }, remark),
    countsList(counts),
    listing.stacks[row]?.frames.length > 1 && framesList(choice),
  ];
}

/** Shows the access of the chosen row, or else the worst of the line. `onChoose` is told when another is chosen. */
function accessPanel({ listing, row, space, measure }, rows, onChoose) {
  const inLine = new Set(rows);
  const requests = listing.requests.filter((request) => inLine.has(request.row));
  if (requests.length === 0) return [];
  const inRow = requests.filter((request) => request.row === row);
  const wanted = space ?? { [CONFLICTS.counter]: "shared", [UNCOALESCED.counter]: "global" }[measure.counter];
  const shown = greatest(inRow.length > 0 ? inRow : requests,
    (request) => (request.space === wanted ? 1000 : 0) + request.cost - request.ideal_cost);
  const select = html("select", { id: "access-choice", "aria-label": "Access", onchange: () => onChoose(requests[select.selectedIndex]) },
    requests.map((request) => html("option", { selected: request === shown && "" },
      `${listing.texts[request.row].replace(/\/\/.*/, "").trim().replace(/\s+/g, " ")}  · ${costOf(request)}`)));
  return [
    html("div", { class: "bar" }, html("h2", {}, shown.space === "shared" ? "Lanes and banks" : "Lanes and sectors"), select,
      html("span", { class: "faint" }, `access ${requests.indexOf(shown) + 1} of ${requests.length}`)),
    accessPicture(shown),
  ];
}
