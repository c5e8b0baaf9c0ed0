// Writes the dashboards into the folder that its argument names.
import { writeFileSync } from "node:fs";
import { cluster } from "./cluster";
import { job } from "./job";
import { node } from "./node";

for (const [name, builder] of Object.entries({ cluster, node, job })) {
  const dashboard = builder.build();
  dashboard.panels?.forEach((panel, index) => {
    panel.id = index + 1;
  });
  writeFileSync(`${process.argv[2]}/${name}.json`, `${JSON.stringify(dashboard, null, 2)}\n`);
}
