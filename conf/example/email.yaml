# The bundled prose example: no repository and no tests. `agent=claude` runs it for real.
name: clear-emails
hypothesis: The skill makes emails that are short, and ask for one thing by a date.
k: 15
primary: score
agent: {kind: simulated}
lever: {kind: skill, candidates: [skills/clear-emails]}
task:
  repo: none
  files: notes
  graders:
    - {name: subject, kind: match, pattern: "^Subject: \\S"}
    - {name: no-filler, kind: match, pattern: "(?i)hope this (email )?finds you|just circling back", max: 0}
    - {name: one-ask, kind: rubric, criterion: The email makes exactly one request., weight: 2}
    - {name: deadline, kind: rubric, criterion: The email says by what date a reply or an action is needed.}
    - {name: words, kind: number, run: wc -w < "$LEVERLAB_ANSWER", direction: lower}
  cases:
    - id: invoice
      prompt: Write an email to our customer about the overdue invoice in invoice.md. Answer with the email alone.
    - id: access
      prompt: Write an email to the IT desk about the access in access.md. Answer with the email alone.
    - id: venue
      prompt: Write an email to the venue about the booking in venue.md. Answer with the email alone.
