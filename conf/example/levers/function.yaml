name: exact-amounts
hypothesis: Reading amounts as decimals gets more of them right than reading them as floats.
lever:
  baseline: functions/amounts.py:with_float
  candidates: [functions/amounts.py:with_decimal]
task:
  cases:
    - {id: whole, input: "12", expected: 1200}
    - {id: one-decimal, input: "4.5", expected: 450}
    - {id: price, input: "19.99", expected: 1999, wrong: 1998, why: a float holds 19.99 as a little less}
    - {id: small, input: "0.29", expected: 29, wrong: 28}
    - {id: odd, input: "1.13", expected: 113, wrong: 112}
    - {id: fare, input: "4.35", expected: 435, wrong: 434}
    - {id: wage, input: "8.2", expected: 820, wrong: 819}
    - {id: refund, input: "-0.57", expected: -57, wrong: -56}
    - {id: thousands, input: "1,024.10", expected: 102410}
    - {id: large, input: "90071992547409.93", expected: 9007199254740993}
    - {id: padded, input: " 7.00 ", expected: 700}
    - {id: words, input: "ten", expected: null, adversarial: true, why: no answer is better than a guess}
