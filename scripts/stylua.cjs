// Usage: node scripts/stylua.cjs [--check] FILE...
// Runs StyLua's WebAssembly build with the settings of .stylua.toml. The native build on
// conda-forge parses only Lua 5.1.
const fs = require("fs");
const stylua = require("@johnnymorganz/stylua");

function readConfig() {
  const config = stylua.Config.new();
  const settings = fs.readFileSync(`${__dirname}/../.stylua.toml`, "utf8");
  for (const [, name, value] of settings.matchAll(/^(\w+) = "?(\w+)/gm)) {
    config[name] = name === "indent_type" ? stylua.IndentType[value] : Number(value);
  }
  config.syntax = stylua.LuaVersion.Lua54;
  return config;
}

function format(path, onlyCheck) {
  const source = fs.readFileSync(path, "utf8");
  const formatted = stylua.formatCode(source, readConfig(), null, stylua.OutputVerification.None);
  if (formatted === source) return;
  if (onlyCheck) throw "not as StyLua would write it; run make format";
  fs.writeFileSync(path, formatted);
}

const args = process.argv.slice(2);
for (const path of args.filter((arg) => arg !== "--check")) {
  try {
    format(path, args.includes("--check"));
  } catch (cause) {
    console.error(`${path}: ${cause}`);
    process.exitCode = 1;
  }
}
