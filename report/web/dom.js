// Makes elements and words. Text enters the page only as text nodes and attributes, so none of it is ever markup.

/** Shows the characters that would be invisible, or would reorder their neighbours. */
function visible(text) {
  return String(text)
    .replace(/[\0-\x08\x0b-\x1f]/g, (control) => String.fromCharCode(0x2400 + control.charCodeAt(0)))
    .replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (each) => `<U+${hex(each.charCodeAt(0), 4).toUpperCase()}>`);
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

/** Replaces the children, which may be nodes, text, nested arrays, or nothing. */
function fill(parent, ...children) {
  const nodes = children.flat(Infinity).filter(isPresent);
  parent.replaceChildren(...nodes.map((child) => (child instanceof Node ? child : visible(child))));
  return parent;
}

/** A property is a listener ("onclick"), a CSS variable ("--share"), or an attribute. */
function furnish(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, visible(value));
  }
  return fill(element, children);
}

function html(tag, properties = {}, ...children) {
  return furnish(document.createElement(tag), properties, children);
}

function svg(tag, properties = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

function classes(...names) {
  return names.filter(Boolean).join(" ");
}

function legendItem(swatchClass, meaning, sign) {
  return html("span", {}, html("span", { class: `swatch ${swatchClass}` }, sign), meaning);
}

/** Fills `parent` with the first items, and returns a button that adds more, since there may be many thousands. */
function fillInPages(parent, items, render, firstCount = 200) {
  const button = html("button", { type: "button", class: "more", onclick: () => add(200) });
  const add = (count) => {
    const shown = parent.childElementCount;
    parent.append(...items.slice(shown, shown + count).map(render));
    button.hidden = parent.childElementCount === items.length;
    fill(button, `Show more (${whole(items.length - parent.childElementCount)} left)`);
  };
  parent.replaceChildren();
  add(firstCount);
  return button;
}

/** Whether the text has every word of the filter, in any case. */
function matches(text, filter) {
  const lower = text.toLowerCase();
  return filter.toLowerCase().split(/\s+/).every((word) => lower.includes(word));
}

function filterBox(label, onChange) {
  return html("input", { type: "search", class: "filter", placeholder: label, "aria-label": label,
    oninput: (event) => onChange(event.target.value) });
}

const WHOLE_FORMAT = new Intl.NumberFormat("en-US");
const BRIEF_FORMAT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

function whole(number) {
  return WHOLE_FORMAT.format(number);
}

/** Takes at most five characters. */
function brief(number) {
  return number < 10000 ? whole(number) : BRIEF_FORMAT.format(number);
}

function counted(number, noun, plural = `${noun}s`) {
  return `${whole(number)} ${number === 1 ? noun : plural}`;
}

/** Never rounds to none or to all. */
function percent(part, total) {
  const rounded = Math.round((100 * part) / total);
  if (rounded === 0 && part > 0) return "<1%";
  return rounded === 100 && part < total ? ">99%" : `${rounded}%`;
}

function hex(number, digits = 1) {
  return number.toString(16).padStart(digits, "0");
}

function fileName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** The first of the items with the greatest score. */
function greatest(items, score) {
  return items.reduce((best, item) => (score(item) > score(best) ? item : best), items[0]);
}

function addTo(map, key, item) {
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(item);
}
