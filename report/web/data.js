// Reads what report/page_data.cpp wrote: an index, and blocks that stay compressed until they are shown.

const report = JSON.parse(document.getElementById("index").textContent);

/** Decodes LZ4's block format. */
function decompress(input, size) {
  const output = new Uint8Array(size);
  let read = 0;
  let written = 0;
  const next = () => input.charCodeAt(read++);
  const lengthFrom = (nibble) => {
    let length = nibble;
    for (let more = nibble === 15 ? 255 : 0; more === 255; length += more) more = next();
    return length;
  };
  while (read < input.length) {
    const token = next();
    for (let left = lengthFrom(token >> 4); left > 0; --left) output[written++] = next();
    if (read >= input.length) break;
    const distance = next() | (next() << 8);
    for (let left = lengthFrom(token & 15) + 4; left > 0; --left, ++written) output[written] = output[written - distance];
  }
  return output;
}

function unpack(block) {
  const element = document.getElementById(`block-${block}`);
  return JSON.parse(new TextDecoder().decode(decompress(atob(element.textContent), Number(element.dataset.size))));
}

/** Undoes the storing of each number as its difference from the one before. */
function runningSums(differences) {
  let sum = 0;
  return differences.map((difference) => (sum += difference));
}

/** The like of "kernel.cu:12". */
function placeName(file, line) {
  return `${fileName(report.files[file].path)}:${line}`;
}
