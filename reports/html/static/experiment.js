// Starts each view that this experiment's page has.

document.body.style.setProperty("--columns", arms.length + 1);
if (byId("part")) startParts();
else sortIntoCells();
if (byId("cases")) startGrid();
if (byId("trials")) startTrials();
if (byId("graders")) startGraders();
if (byId("judge")) startJudge();
if (byId("dots-chart")) startDots();
if (byId("money-chart")) chart(byId("money-chart"), "Each arm’s pass rate against its mean cost", moneyFigure);
if (byId("rounds-chart"))
  chart(byId("rounds-chart"), "The primary difference and its interval after each round", roundsFigure);
