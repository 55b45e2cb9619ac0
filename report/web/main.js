// The tabs, the theme and the keys of the whole page.

const TABS = [
  report.verdicts && { id: "verdicts", label: "Verdicts", make: verdictsView },
  { id: "code", label: "Code", make: (root) => new CodeView(root) },
  { id: "kernels", label: `Kernels (${whole(report.kernels.length)})`, make: kernelsView },
  { id: "findings", label: `Findings (${whole(openFindings.length)})`, make: findingsView },
].filter(Boolean);

function currentTab() {
  return TABS.find(({ id }) => id === currentRoute().view) ?? TABS[0];
}

function showRoute() {
  const current = currentTab();
  for (const tab of TABS) {
    tab.root.hidden = tab !== current;
    tab.link.setAttribute("aria-current", String(tab === current));
  }
  current.view.show(currentRoute());
}

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const { root, view } = currentTab();
  if (event.key === "/") [...root.querySelectorAll("input[type=search]")].find((input) => input.offsetParent)?.focus();
  else if (!view.press?.(event.key)) return;
  event.preventDefault();
}

function offerOtherTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const other = () => ((dataset.theme ? dataset.theme === "dark" : system.matches) ? "light" : "dark");
  const label = () => fill(button, other() === "dark" ? "Dark" : "Light");
  button.addEventListener("click", () => {
    dataset.theme = other();
    label();
  });
  system.addEventListener("change", label);
  label();
}

document.title = `ptxrun ${visible(report.title)}`;
fill(document.getElementById("title"), report.title).title = visible(report.title);
offerOtherTheme();
for (const tab of TABS) {
  tab.root = document.getElementById(tab.id);
  tab.link = html("a", { href: linkTo(tab.id), "data-view": tab.id }, tab.label);
  tab.view = tab.make(tab.root);
}
fill(document.getElementById("tabs"), TABS.map((tab) => tab.link));
addEventListener("hashchange", showRoute);
addEventListener("keydown", pressKey);
showRoute();
