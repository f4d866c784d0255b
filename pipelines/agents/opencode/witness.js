// An OpenCode plugin. No event says which skills and plugins were loaded, so this writes that down.
import { appendFileSync } from "node:fs";

export const Witness = async () => {
  const { record, plugins } = JSON.parse(process.env.LEVERLAB_WITNESS);
  const note = (entry) => appendFileSync(record, `${JSON.stringify(entry)}\n`);
  for (const [plugin, url] of Object.entries(plugins)) {
    await import(url).then(
      () => note({ plugin }),
      (error) => note({ error: `${plugin}: ${error.message}` }),
    );
  }
  let isNoted = false;
  return {
    "experimental.chat.system.transform": async (_, { system }) => {
      if (!isNoted) note({ offered: system.join("\n").match(/\/[^/\s]+\/SKILL\.md/g) ?? [] });
      isNoted = true;
    },
  };
};
