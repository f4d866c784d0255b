// Two trials' final answers, as plain text.

const ANSWER_FILE = data.views.Answer[0];

/** From the trial's folder, or else from its record. */
const answerOf = (trial) =>
  excerptOf(trial, ANSWER_FILE) ?? (trial.answer === undefined ? undefined : { pieces: [trial.answer] });

const answerView = (pair) =>
  filePair(pair, (trial) => {
    const answer = answerOf(trial);
    if (!answer) return notice("No answer was stored.");
    if (!answer.cut && !answer.pieces[0].trim()) return notice("The answer is empty.");
    return textExcerpt(trial, ANSWER_FILE, answer, "prose");
  });
