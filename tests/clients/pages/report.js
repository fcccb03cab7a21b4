// Both pages draw LAYERS blended waves over the whole canvas, FRAMES times.
const SIZE = 1024, LAYERS = 8, FRAMES = 20;

function expectedPixel(x, y) {
  let color = [0, 0];
  for (let layer = 0; layer < LAYERS; layer++) {
    color = [x, y].map((at, axis) => (color[axis] + 0.5 + 0.5 * Math.sin((at + 0.5) / 64 + layer)) / 2);
  }
  return color;
}

// `draw` returns the renderer's name, the milliseconds that it took, and the last frame's RGBA bytes.
async function report(draw) {
  let renderer = "", milliseconds = 0, complaint = "";
  try {
    let pixels;
    [renderer, milliseconds, pixels] = await draw();
    for (let index = 0; index < SIZE * SIZE; index += 97) {
      const found = pixels.slice(4 * index, 4 * index + 2), expected = expectedPixel(index % SIZE, Math.floor(index / SIZE));
      if (!expected.every((share, axis) => Math.abs(255 * share - found[axis]) <= 3)) {
        throw new Error(`pixel ${index} is ${found}, not ${expected.map(share => 255 * share)}`);
      }
    }
  } catch (error) {
    complaint = String(error);
  }
  console.log(`REPORT ${JSON.stringify([renderer, milliseconds, complaint])}`);
}
