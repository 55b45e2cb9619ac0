// The counters by which lines are shaded and ranked. report/counters.h has the same list.

const MEASURES = [
  {
    counter: "warp_instructions", name: "Instructions", heading: "Most executed",
    meaning: "Instructions executed, once for each warp",
    describe: (counts) => `${percent(counts.thread_instructions, 32 * counts.warp_instructions)} of lanes active`,
  },
  {
    counter: "divergent_branches", name: "Divergence", heading: "Divergent branches",
    meaning: "Branches at which a warp's lanes went different ways",
    describe: (counts) => `${percent(counts.divergent_branches, counts.branches)} of its branches`,
  },
  {
    counter: "excess_sectors", name: "Uncoalesced", heading: "Uncoalesced sectors",
    meaning: "32-byte sectors of global memory beyond the fewest that would do",
    describe: (counts) => timesIdeal(counts.sectors, counts.ideal_sectors),
  },
  {
    counter: "bank_conflicts", name: "Bank conflicts", heading: "Bank conflicts",
    meaning: "Extra passes (wavefronts) through the banks of shared memory",
    describe: (counts) => timesIdeal(counts.wavefronts, counts.wavefronts - counts.bank_conflicts),
  },
];
const [INSTRUCTIONS, DIVERGENCE, UNCOALESCED, CONFLICTS] = MEASURES;
const HEAT_LEVELS = 4;

function timesIdeal(actual, ideal) {
  return `${Number((actual / ideal).toPrecision(3))}× the ideal`;
}

function heatOf(amount, most) {
  return amount > 0 ? Math.min(Math.ceil((HEAT_LEVELS * amount) / most), HEAT_LEVELS) : 0;
}

/** The measure that is likeliest to show something worth mending. */
function tellingMeasure(counts) {
  const memory = greatest([CONFLICTS, UNCOALESCED], (measure) => counts[measure.counter]);
  return [memory, DIVERGENCE].find((measure) => counts[measure.counter] > 0) ?? INSTRUCTIONS;
}

function sumOfCounts(all) {
  return Object.fromEntries(report.counters.map((name) => [name, all.reduce((sum, each) => sum + each[name], 0)]));
}
