// For diff: each launch's verdict, its first differing instruction, and the maps of its buffers.

const STANDINGS = {
  finding: { sign: "✗", look: "bad", rank: 0 },
  unchecked: { sign: "?", look: "faint", rank: 1 },
  allowed: { sign: "≈", look: "good", rank: 2 },
  agrees: { sign: "✓", look: "good", rank: 3 },
};

function verdictHeading({ standing, summary }) {
  return html("span", { class: STANDINGS[standing].look }, `${STANDINGS[standing].sign} ${summary}`);
}

function verdictSheet(verdict) {
  const finding = report.findings[verdict.finding];
  const kernel = report.kernels[verdict.kernel];
  return [
    html("div", {}, html("h2", {}, verdictHeading(verdict)),
      html("p", {}, verdict.name, isPresent(kernel?.block) && [" · ", html("a", { href: linkTo("code", { kernel: verdict.kernel }) }, `the code of ${kernel.name}`)])),
    finding?.sides.length > 0 && html("div", { id: "first-difference", class: "finding card sides" }, finding.sides.map(sideCard)),
    verdict.buffers.map((buffer) => new DifferenceMap(buffer).element),
    verdict.details && html("details", { open: verdict.buffers.length === 0 && "" }, html("summary", {}, "As it was printed"), html("pre", {}, verdict.details)),
  ];
}

function verdictsView(root) {
  const verdicts = report.verdicts.map((verdict, index) => ({ ...verdict, index }))
    .sort((a, b) => STANDINGS[a.standing].rank - STANDINGS[b.standing].rank);
  const launchesWith = (standing) => verdicts.reduce((sum, each) => sum + (each.standing === standing ? each.launches : 0), 0);
  const [failing, unchecked, allowed, agreeing] = Object.keys(STANDINGS).map(launchesWith);
  const list = html("ol");
  const more = html("div");
  const sheet = html("div", { id: "verdict", class: "stack" });
  let chosen = null;
  const markChosen = () => {
    for (const link of list.querySelectorAll(".entry"))
      link.setAttribute("aria-current", String(link.hash === linkTo("verdicts", { launch: chosen?.index })));
  };
  const entryOf = (verdict) => sidebarEntry(linkTo("verdicts", { launch: verdict.index }), html("span", { title: verdict.name }, verdict.name),
    verdict.launches > 1 && `×${whole(verdict.launches)}`, html("span", { class: "clipped", title: verdict.summary }, verdictHeading(verdict)));
  const drawList = (filter) => {
    fill(more, fillInPages(list, verdicts.filter(({ name, summary }) => matches(`${name} ${summary}`, filter)), entryOf));
    markChosen();
  };
  fill(root,
    html("aside", { "aria-label": "Launches" },
      html("section", { id: "verdict-tally" },
        html("h2", { class: classes(failing > 0 && "bad") }, `${whole(agreeing + allowed)} of ${counted(failing + unchecked + allowed + agreeing, "launch agrees", "launches agree")}`),
        allowed > 0 && html("p", {}, `${whole(allowed)} with an allowed difference`),
        unchecked > 0 && html("p", {}, `${whole(unchecked)} not checked`),
        report.ending && html("p", { class: "bad" }, report.ending),
        html("p", { class: "faint" }, report.checks)),
      html("section", {}, verdicts.length > 5 && html("div", {}, filterBox("Filter launches", drawList)), list, more)),
    sheet);
  drawList("");
  return {
    show({ launch }) {
      const verdict = verdicts.find((each) => each.index === launch) ?? chosen ?? verdicts[0];
      if (verdict === chosen) return;
      chosen = verdict;
      fill(sheet, verdict ? verdictSheet(verdict) : html("h2", {}, "No kernel was launched"));
      markChosen();
    },
  };
}
