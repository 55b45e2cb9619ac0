// One kernel's PTX, a row for each line, and how its rows belong to lines of source.

class Listing {
  constructor(kernel) {
    const stored = unpack(kernel.block);
    this.texts = stored.texts;
    this.ptxLines = runningSums(stored.ptx_lines);
    this.functions = stored.functions;
    this.columns = stored.counts;
    /** For each row, its frames and which of them is the user's own. Null for a row with no instruction. */
    this.stacks = stored.stack_of_row.map((index) => stored.stacks[index] ?? null);
    this.requests = stored.requests;
    /** By file and line: the rows that count there, and the rows that it has at any depth of inlining. */
    this.files = new Map();
    this.stacks.forEach((stack, row) => {
      stack?.frames.forEach(([file, line], depth) => {
        if (depth !== stack.own && report.files[file].is_toolkit) return;
        const { own, all } = this.#entryFor(file, line);
        if (depth === stack.own) own.push(row);
        if (all.at(-1) !== row) all.push(row);
      });
    });
  }

  #entryFor(file, line) {
    if (!this.files.has(file)) this.files.set(file, new Map());
    const lines = this.files.get(file);
    if (!lines.has(line)) lines.set(line, { own: [], all: [] });
    return lines.get(line);
  }

  rowsAt(file, line) {
    return this.files.get(file)?.get(line) ?? { own: [], all: [] };
  }

  /** The line of source at which the row counts, if it has one. */
  placeOf(row) {
    const frame = this.stacks[row]?.frames[this.stacks[row].own];
    return frame && { file: frame[0], line: frame[1] };
  }

  functionOf(row) {
    return this.functions.findLast((each) => each.row <= row);
  }

  amount(rows, counter) {
    const column = this.columns[counter];
    return column ? rows.reduce((sum, row) => sum + column[row], 0) : 0;
  }

  countsOf(rows) {
    return Object.fromEntries(report.counters.map((name) => [name, this.amount(rows, name)]));
  }

  /** The lines of source that have any of the counter, and the rows that belong to none. The greatest is first. */
  ranking(counter) {
    const ranked = [];
    for (const [file, lines] of this.files) {
      for (const [line, { own }] of lines) ranked.push({ file, line, amount: this.amount(own, counter) });
    }
    this.stacks.forEach((stack, row) => {
      if (stack?.frames.length === 0) ranked.push({ row, amount: this.amount([row], counter) });
    });
    return ranked.filter((each) => each.amount > 0).sort((a, b) => b.amount - a.amount);
  }
}
