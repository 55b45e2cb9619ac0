// Draws one warp's access: its lanes against the banks of shared memory, or against the sectors of global memory.

const LANES = 32;
const BANKS = 32;
const BANK_BYTES = 4;
const SECTOR_BYTES = 32;

// The picture's own units.
const MARGIN = 56;
const PITCH = 22;
const BOX_HEIGHT = 16;
const TARGET_TOP = 52;

function accessesOf(request) {
  const addresses = runningSums(request.addresses);
  return runningSums(request.lanes).map((lane, index) => ({ lane, size: request.sizes[index], address: addresses[index] }));
}

/** The numbers of the aligned words or sectors that an access touches. */
function unitsOf({ address, size }, unitBytes) {
  const first = Math.floor(address / unitBytes);
  return range(Math.floor((address + size - 1) / unitBytes) - first + 1).map((offset) => first + offset);
}

/** For each bank, the words that it must serve one after another, each with the lanes that want it. */
function bankQueues(accesses, isAtomic) {
  const queues = range(BANKS).map(() => []);
  for (const access of accesses) {
    for (const word of unitsOf(access, BANK_BYTES)) {
      const queue = queues[word % BANKS];
      const same = !isAtomic && queue.find((entry) => entry.word === word);
      if (same) same.lanes.push(access.lane);
      else queue.push({ word, lanes: [access.lane] });
    }
  }
  return queues;
}

/** The groups of lanes that the banks serve apart, less those in which no lane takes part. */
function laneGroups(request) {
  const size = request.lanes_per_group;
  const groups = range(LANES / size).map((number) => {
    const accesses = accessesOf(request).filter(({ lane }) => Math.floor(lane / size) === number);
    const queues = bankQueues(accesses, request.kind === "atomic");
    return { first: number * size, last: (number + 1) * size - 1, accesses, queues,
      depth: Math.max(...queues.map((queue) => queue.length)) };
  });
  return groups.filter((group) => group.depth > 0);
}

function columnX(column) {
  return MARGIN + column * PITCH;
}

function axisLabel(y, text) {
  return svg("text", { class: "axis", x: 0, y: y + BOX_HEIGHT / 2 }, text);
}

function labelledBox(x, y, height, label) {
  return [svg("rect", { x: x + 1, y, width: PITCH - 3, height, rx: 2 }),
    isPresent(label) && svg("text", { x: x + PITCH / 2 - 0.5, y: y + height / 2 }, label)];
}

/** `targetsOf(access)` gives the points that it leads to, each with an `x` and perhaps `isConflict`. */
function laneRow(accesses, targetsOf) {
  return range(LANES).map((lane) => {
    const own = accesses.filter((access) => access.lane === lane);
    const targets = own.flatMap(targetsOf);
    const x = columnX(lane) + PITCH / 2;
    const middle = (BOX_HEIGHT + TARGET_TOP) / 2;
    return svg("g",
      { class: classes("lane", own.length === 0 && "idle", targets.some((each) => each.isConflict) && "conflict"), "data-lane": lane },
      svg("title", {}, [`lane ${lane}`, ...own.map(({ size, address }) => `${counted(size, "byte")} at 0x${hex(address)}`)].join(": ")),
      targets.map((target) => svg("path", { d: `M${x},${BOX_HEIGHT + 1} C${x},${middle} ${target.x},${middle} ${target.x},${TARGET_TOP}` })),
      labelledBox(columnX(lane), 1, BOX_HEIGHT, lane));
  });
}

function picture(label, height, ...parts) {
  return html("div", { class: "picture" },
    svg("svg", { viewBox: `0 0 ${columnX(LANES)} ${height}`, role: "img", "aria-label": label }, axisLabel(1, "lane"), parts));
}

function bankPicture({ accesses, queues, depth }) {
  const queueTop = TARGET_TOP + BOX_HEIGHT + 4;
  const step = Math.min(BOX_HEIGHT, 80 / depth);
  const banks = queues.map((queue, bank) =>
    svg("g", { class: classes("bank", queue.length === 0 && "idle", queue.length > 1 && "conflict"), "data-bank": bank, "data-words": queue.length },
      labelledBox(columnX(bank), TARGET_TOP, BOX_HEIGHT, bank),
      queue.map(({ word, lanes }, turn) => svg("g", {},
        svg("title", {}, `wavefront ${turn + 1}: the word at 0x${hex(word * BANK_BYTES)}, for lane${lanes.length > 1 ? "s" : ""} ${lanes.join(", ")}`),
        labelledBox(columnX(bank), queueTop + turn * step, step, step < 10 ? null : `${lanes[0]}${lanes.length > 1 ? "+" : ""}`))),
      queue.length > 1 && svg("text", { class: "depth", x: columnX(bank) + PITCH / 2, y: queueTop + queue.length * step + 8 }, `×${queue.length}`)));
  const targetsOf = (access) => unitsOf(access, BANK_BYTES).map((word) =>
    ({ x: columnX(word % BANKS) + PITCH / 2, isConflict: queues[word % BANKS].length > 1 }));
  return [
    picture(`Lanes against banks. The busiest bank serves ${counted(depth, "word")}.`, queueTop + depth * step + 16,
      laneRow(accesses, targetsOf), axisLabel(TARGET_TOP, "bank"), axisLabel(queueTop, "queue"), banks),
    html("div", { class: "legend" }, legendItem("served", "served at once"),
      legendItem("conflict", "×N: a bank serves N words, one in each wavefront"), legendItem("idle", "takes no part"),
      queues.flat().some(({ lanes }) => lanes.length > 1) && step >= 10 && html("span", {}, "+: lanes share the word")),
  ];
}

/** Wide accesses are served in groups of lanes, and the worst group is shown first. */
function groupedBankPicture(request) {
  const groups = laneGroups(request);
  const holder = html("div", { class: "stack" });
  const buttons = groups.map((group) => html("button", { type: "button", class: "lane-group", onclick: () => choose(group) },
    `${group.first}–${group.last}: ${counted(group.depth, "wavefront")}`));
  const choose = (group) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", String(groups[index] === group)));
    fill(holder, bankPicture(group));
  };
  choose(greatest(groups, (group) => group.depth));
  return [groups.length > 1 && html("div", { class: "bar" }, html("span", { class: "faint" }, "Lanes served together"), buttons), holder];
}

function sectorPicture(request) {
  const accesses = accessesOf(request);
  const sectors = [...new Set(accesses.flatMap((access) => unitsOf(access, SECTOR_BYTES)))].sort((a, b) => a - b);
  const pitch = Math.min((LANES * PITCH) / sectors.length, 8 * PITCH);
  const left = MARGIN + (LANES * PITCH - sectors.length * pitch) / 2;
  const gap = 7;
  const byteWidth = (pitch - gap) / SECTOR_BYTES;
  const height = 26;
  const xOf = (address) => left + sectors.indexOf(Math.floor(address / SECTOR_BYTES)) * pitch + gap / 2 + (address % SECTOR_BYTES) * byteWidth;
  const boxes = sectors.map((sector, index) => {
    const start = sector * SECTOR_BYTES;
    const spans = accesses.map(({ address, size }) => [Math.max(address, start), Math.min(address + size, start + SECTOR_BYTES)])
      .filter(([from, to]) => from < to);
    const used = new Set(spans.flatMap(([from, to]) => range(to - from).map((offset) => from + offset))).size;
    return svg("g", { class: "sector", "data-used": used },
      svg("title", {}, `the sector at 0x${hex(start)}: ${used} of its ${SECTOR_BYTES} bytes are used`),
      svg("rect", { x: xOf(start), y: TARGET_TOP, width: pitch - gap, height }),
      spans.map(([from, to]) => svg("rect", { class: "used", x: xOf(from), y: TARGET_TOP, width: Math.max((to - from) * byteWidth - 0.5, 1), height })),
      index > 0 && sectors[index - 1] !== sector - 1 && svg("text", { x: xOf(start) - gap / 2, y: TARGET_TOP + height / 2 }, "⋮"),
      svg("text", { x: xOf(start) + (pitch - gap) / 2, y: TARGET_TOP + height + 10 }, pitch > 60 ? `${used} of ${SECTOR_BYTES}` : used));
  });
  const targetsOf = ({ address, size }) => [{ x: xOf(address) + (Math.min(size, SECTOR_BYTES) * byteWidth) / 2 }];
  return [
    picture(`Lanes against sectors. They touch ${counted(sectors.length, "sector")}.`, TARGET_TOP + height + 20,
      laneRow(accesses, targetsOf), axisLabel(TARGET_TOP + 5, "sector"), axisLabel(TARGET_TOP + height + 2, "used"), boxes),
    html("div", { class: "legend" }, legendItem("used", "bytes that the lanes want"), legendItem("unused", "the rest of a 32-byte sector"),
      legendItem("idle", "takes no part"), html("span", {}, "⋮ a gap in addresses")),
  ];
}

function patternOf(accesses) {
  const size = counted(accesses[0].size, "byte");
  if (accesses.length === 1) return `One lane accesses ${size}.`;
  const strides = new Set(accesses.slice(1).map((access, index) => access.address - accesses[index].address));
  const [stride] = strides;
  const lanes = `${new Set(accesses.map(({ lane }) => lane)).size} lanes access`;
  if (strides.size > 1) return `${lanes} ${size} each.`;
  if (stride === 0) return `${lanes} the same ${size}.`;
  return `${lanes} ${size} each, ${Math.abs(stride) === accesses[0].size ? "side by side" : `${counted(Math.abs(stride), "byte")} apart`}.`;
}

function costOf(request) {
  const cost = counted(request.cost, request.space === "shared" ? "wavefront" : "sector");
  return request.cost > request.ideal_cost ? `${cost} where ${request.ideal_cost} would do` : `${cost}, which is ideal`;
}

function addressTable(request) {
  const isShared = request.space === "shared";
  const unitsText = (access) => (isShared ? unitsOf(access, BANK_BYTES).map((word) => word % BANKS)
    : unitsOf(access, SECTOR_BYTES).map((sector) => `0x${hex(sector * SECTOR_BYTES)}`)).join(", ");
  return html("details", {}, html("summary", {}, "Each lane's address"),
    html("table", { class: "values" },
      html("tr", {}, ["lane", "address", "bytes", isShared ? "banks" : "sector"].map((name) => html("th", {}, name))),
      accessesOf(request).map((access) =>
        html("tr", {}, [access.lane, `0x${hex(access.address)}`, access.size, unitsText(access)].map((cell) => html("td", {}, cell))))));
}

function accessPicture(request) {
  const isShared = request.space === "shared";
  const isIdeal = request.cost <= request.ideal_cost;
  const trouble = isShared ? "Bank conflict" : "Uncoalesced";
  return [
    html("p", { id: "access-cost" },
      html("b", { class: isIdeal ? "good" : "bad" }, `${isIdeal ? (isShared ? "No conflict" : "Coalesced") : trouble}: ${costOf(request)}.`),
      ` ${patternOf(accessesOf(request))} `,
      html("span", { class: "faint" }, `Its ${isIdeal ? "first" : "worst"} ${request.space} ${request.kind}: block ${request.block}, warp ${request.warp}.`)),
    isShared ? groupedBankPicture(request) : sectorPicture(request),
    addressTable(request),
  ];
}
