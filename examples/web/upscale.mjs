import { InferenceSession, Tensor } from "./upscaler.mjs";

const [file, status, small, large] = ["file", "status", "small", "large"].map((id) =>
  document.getElementById(id),
);
const loading = InferenceSession.create();

/** The model takes a plane for each of red, green, blue and alpha. */
function toPlanes({ data, width, height }) {
  const area = width * height;
  const planes = new Float32Array(4 * area);
  data.forEach((value, i) => (planes[(i % 4) * area + (i >> 2)] = value));
  return new Tensor("float32", planes, [4, 1, height, width]);
}

function toPicture({ data, dims: [, , height, width] }) {
  const picture = new ImageData(width, height);
  picture.data.forEach((_, i) => (picture.data[i] = data[(i % 4) * width * height + (i >> 2)]));
  return picture;
}

async function upscale(draw) {
  try {
    const context = small.getContext("2d");
    await draw(context);
    const input = toPlanes(context.getImageData(0, 0, small.width, small.height));
    const results = await (await loading).run({ small: input });
    const picture = toPicture(results.large);
    Object.assign(large, { width: picture.width, height: picture.height });
    large.getContext("2d").putImageData(picture, 0, 0);
    status.textContent = `${small.width} × ${small.height} became ${large.width} × ${large.height}`;
  } catch (error) {
    status.textContent = `Cannot upscale: ${error.message}`;
  }
}

function drawSample(context) {
  context.fillStyle = "rgb(20 90 160)";
  context.fillRect(0, 0, small.width, small.height);
  context.fillStyle = "rgb(250 200 40)";
  context.arc(80, 50, 30, 0, 2 * Math.PI);
  context.fill();
}

async function drawChosen(context) {
  const bitmap = await createImageBitmap(file.files[0]);
  Object.assign(small, { width: bitmap.width, height: bitmap.height });
  context.drawImage(bitmap, 0, 0);
}

file.onchange = () => file.files.length && upscale(drawChosen);
await upscale(drawSample);
