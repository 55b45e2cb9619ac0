// Divides a part of a buffer into the cells of a map, and counts the differences in each.

const MAP_SIDE = 32;

function powerOfTwoFrom(least) {
  return 2 ** Math.max(Math.ceil(Math.log2(least)), 0);
}

/**
 * The part is `height` rows of `width` elements, `pitch` apart, from element `origin` on and before `end`. A cell is a
 * rectangle of it.
 */
class Tiling {
  constructor(shape) {
    Object.assign(this, shape);
    this.columns = Math.ceil(this.width / this.cellWidth);
    this.rows = Math.ceil(this.height / this.cellHeight);
  }

  /** Each cell is a range of elements, and at least a `grain`. */
  static ofRange(origin, end, grain) {
    const cellWidth = Math.max(powerOfTwoFrom((end - origin) / MAP_SIDE ** 2), grain);
    const pitch = cellWidth * Math.min(MAP_SIDE, Math.ceil((end - origin) / cellWidth));
    return new Tiling({ origin, end, pitch, width: pitch, height: Math.ceil((end - origin) / pitch), cellWidth, cellHeight: 1, grain });
  }

  /** Each cell is a tile of a matrix. */
  static ofMatrix(origin, end, pitch, width, height) {
    const [cellWidth, cellHeight] = [width, height].map((side) => powerOfTwoFrom(side / MAP_SIDE));
    return new Tiling({ origin, end, pitch, width, height, cellWidth, cellHeight, grain: 1, isMatrix: true });
  }

  get canZoom() {
    return this.cellWidth * this.cellHeight > this.grain;
  }

  /** The cell's first element, its extent, and how many elements it has. */
  boundsOf(cell) {
    const top = Math.floor(cell / this.columns) * this.cellHeight;
    const left = (cell % this.columns) * this.cellWidth;
    const first = this.origin + top * this.pitch + left;
    const width = Math.min(this.cellWidth, this.width - left);
    const height = clamp(Math.ceil((this.end - first) / this.pitch), 0, Math.min(this.cellHeight, this.height - top));
    const lastRow = first + (height - 1) * this.pitch;
    return { first, width, height, elements: height === 0 ? 0 : (height - 1) * width + Math.min(width, this.end - lastRow) };
  }

  /** Null for an element outside the part. */
  cellOf(element) {
    const row = Math.floor((element - this.origin) / this.pitch);
    const column = (element - this.origin) % this.pitch;
    if (element < this.origin || element >= this.end || row >= this.height || column >= this.width) return null;
    return Math.floor(row / this.cellHeight) * this.columns + Math.floor(column / this.cellWidth);
  }

  zoomedTo(cell) {
    const { first, width, height, elements } = this.boundsOf(cell);
    return this.isMatrix ? Tiling.ofMatrix(first, this.end, this.pitch, width, height) : Tiling.ofRange(first, first + elements, this.grain);
  }

  /** A run has `start`, `end`, and the `density` of differences between them. */
  countsOf(runs) {
    const counts = new Float64Array(this.rows * this.columns);
    const overlap = (from, to, index, size) => Math.min(to, (index + 1) * size) - Math.max(from, index * size);
    const addRectangle = (top, bottom, left, right, density) => {
      const [lastRow, lastColumn] = [Math.min(bottom, this.height), Math.min(right, this.width)];
      if (top >= lastRow || left >= lastColumn) return;
      for (let row = Math.floor(top / this.cellHeight); row * this.cellHeight < lastRow; ++row) {
        for (let column = Math.floor(left / this.cellWidth); column * this.cellWidth < lastColumn; ++column) {
          counts[row * this.columns + column] +=
            density * overlap(top, lastRow, row, this.cellHeight) * overlap(left, lastColumn, column, this.cellWidth);
        }
      }
    };
    for (const { start, end, density } of runs) {
      const [from, to] = [Math.max(start - this.origin, 0), end - this.origin];
      if (from >= to) continue;
      const [top, bottom] = [Math.floor(from / this.pitch), Math.floor(to / this.pitch)];
      addRectangle(top, top + 1, from % this.pitch, top === bottom ? to % this.pitch : this.pitch, density);
      addRectangle(top + 1, bottom, 0, this.pitch, density);
      if (top < bottom) addRectangle(bottom, bottom + 1, 0, to % this.pitch, density);
    }
    return counts;
  }
}
