// What is shown is in the address's fragment, so that links, reloading and the Back button all work.

function linkTo(view, choices = {}) {
  return `#${new URLSearchParams([["view", view], ...Object.entries(choices).filter(([, value]) => isPresent(value))])}`;
}

/** Numbers come back as numbers. */
function currentRoute() {
  const entries = [...new URLSearchParams(location.hash.slice(1))];
  return Object.fromEntries(entries.map(([name, value]) => [name, /^\d+$/.test(value) ? Number(value) : value]));
}

/** Notes a small move, which the Back button skips. */
function noteRoute(view, choices) {
  const link = linkTo(view, choices);
  // Browsers limit how often history may change, and a key that is held down would pass that.
  clearTimeout(noteRoute.timer);
  const from = location.hash;
  noteRoute.timer = setTimeout(() => location.hash === from && history.replaceState(null, "", link), 300);
}
