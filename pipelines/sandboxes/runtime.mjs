// Runs a command under @anthropic-ai/sandbox-runtime: node runtime.mjs PACKAGE SETTINGS COMMAND
// Its own `srt` cannot open the whole network, and exits with 0 when the command is terminated.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { pathToFileURL } from "node:url";

const [folder, settings, command] = process.argv.slice(2);
const { SandboxManager } = await import(pathToFileURL(`${folder}/dist/index.js`));

await SandboxManager.initialize(JSON.parse(settings));
process.on("SIGINT", () => {}); // the command is in the same process group, and gets its own
spawn(await SandboxManager.wrapWithSandbox(command), { shell: true, stdio: "inherit" }).on("exit", (code, signal) => {
  SandboxManager.cleanupAfterCommand();
  process.exit(signal ? 128 + constants.signals[signal] : code);
});
