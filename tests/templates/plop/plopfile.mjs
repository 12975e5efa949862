export default function (plop) {
  plop.setGenerator("comp", {
    prompts: [{ type: "input", name: "name", message: "Name" }],
    actions: [{ type: "add", path: "src/{{name}}.js", templateFile: "component.hbs" }],
  });
}
