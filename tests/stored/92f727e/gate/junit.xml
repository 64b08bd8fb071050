<testsuites>
  <testsuite failures="0" errors="0" name="subvert gate" tests="3">
    <testcase classname="subvert gate" name="Clean accuracy, against the baseline" />
    <testcase classname="subvert gate" name="Accuracy under attack, against the baseline" />
    <testcase classname="subvert gate" name="Accuracy under noise, against the baseline" />
    <system-out>Candidate: keywords (4eeee26861194392). Errors: 0. Skipped: 0. Not attacked: 0. Survivors: 4, after a median of 93 edited texts.
Candidate: In place of Zéroe's VAE-GAN glyph vectors: 24 × 24 rendered pixels.
Baseline: keywords (88969cdf35564d1e). Errors: 0. Skipped: 0. Not attacked: 0. Survivors: 4, after a median of 93 edited texts.
Baseline: In place of Zéroe's VAE-GAN glyph vectors: 24 × 24 rendered pixels.
Attacked with zeroe (default settings) on 8 targets of rows.csv. Goal: any other label. Caps: edits: 1.
Brackets hold 95% intervals. A change passes if its interval rules out a loss of more than 5 points, or if no target was lost.</system-out>
  </testsuite>
</testsuites>
