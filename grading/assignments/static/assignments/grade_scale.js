// Caches each rubric's edited weights and grade table while another rubric is selected.

const scalesByShape = new Map();
const getScale = () => document.getElementById("scale");

document.addEventListener("htmx:beforeSwap", () => scalesByShape.set(getScale().dataset.shape, getScale()));
document.addEventListener("htmx:afterSwap", () => {
  const cachedScale = scalesByShape.get(getScale().dataset.shape);
  if (cachedScale && cachedScale !== getScale()) getScale().replaceWith(cachedScale);
});
