# The figures printed in Yang et al., "Criterion-Conditional In-Context Learning" (ICML 2026, arXiv 2607.02575).
# None is ours. A figure that several tables repeat stands once, under the first.

# Training and test episodes, from Tables 5 to 7.
sizes:
  industrial: [219, 1000]
  medical: [1495, 2160]
  video: [92, 420]

# Each line: table, model, adapter, trained on, criteria in the test, tested on, [CS, CI, Overall] or [accuracy].
# MCT3 is trained on three criteria; A and B on that one alone. A last item says what seems to be a slip in print.
scores:
  - [1, gpt-4o, null, null, 2, industrial, [29.74, 82.46, 58.00]]
  - [1, gpt-4o, null, null, 2, medical, [9.76, 34.19, 22.13]]
  - [1, gpt-4o, null, null, 2, video, [8.57, 70.95, 39.76]]
  - [1, gemini, null, null, 2, industrial, [20.04, 88.99, 57.00]]
  - [1, gemini, null, null, 2, medical, [3.38, 60.69, 32.41]]
  - [1, gemini, null, null, 2, video, [8.10, 87.14, 47.62]]
  - [1, qwen25, null, null, 2, industrial, [13.79, 39.74, 27.70]]
  - [1, qwen25, null, null, 2, medical, [8.54, 31.35, 20.09]]
  - [1, qwen25, null, null, 2, video, [0.00, 28.57, 14.29]]
  - [1, qwen25_32b, null, null, 2, industrial, [17.67, 58.58, 39.60]]
  - [1, qwen25_32b, null, null, 2, medical, [14.26, 35.10, 24.81]]
  - [1, qwen25_32b, null, null, 2, video, [2.86, 39.52, 21.19]]
  - [1, qwen3, null, null, 2, industrial, [11.21, 83.02, 49.70]]
  - [1, qwen3, null, null, 2, medical, [13.23, 53.47, 33.61]]
  - [1, qwen3, null, null, 2, video, [3.81, 90.95, 47.38]]
  - [1, internvl35, null, null, 2, industrial, [16.81, 70.15, 45.40]]
  - [1, internvl35, null, null, 2, medical, [9.85, 41.04, 25.65]]
  - [1, internvl35, null, null, 2, video, [14.76, 38.10, 26.43]]
  - [1, llava_ov15, null, null, 2, industrial, [15.95, 38.81, 28.20]]
  - [1, llava_ov15, null, null, 2, medical, [7.50, 29.43, 18.61]]
  - [1, llava_ov15, null, null, 2, video, [17.14, 50.95, 34.05]]
  - [2, qwen25, MCT, industrial, 2, industrial, [68.32, 74.63, 71.70]]
  - [2, qwen25, MCT, medical, 2, medical, [83.11, 50.09, 66.39]]
  - [2, qwen25, MCT, video, 2, video, [45.71, 81.90, 63.81]]
  - [2, qwen3, MCT, industrial, 2, industrial, [69.40, 69.22, 69.30]]
  - [2, qwen3, MCT, medical, 2, medical, [72.51, 61.88, 67.13]]
  - [2, qwen3, MCT, video, 2, video, [32.38, 80.95, 56.67]]
  - [2, internvl35, MCT, industrial, 2, industrial, [36.64, 72.57, 55.90]]
  - [2, internvl35, MCT, medical, 2, medical, [67.45, 62.07, 64.72]]
  - [2, internvl35, MCT, video, 2, video, [36.19, 75.24, 55.71]]
  - [2, llava_ov15, MCT, industrial, 2, industrial, [56.25, 71.93, 64.60],
     "CI is printed as 71.93, but the Overall and the counts give 71.83."]
  - [2, llava_ov15, MCT, medical, 2, medical, [80.58, 48.99, 64.58]]
  - [2, llava_ov15, MCT, video, 2, video, [29.05, 87.62, 58.33]]
  - [3, qwen25, null, null, 2, mmbench, [87.57]]
  - [3, qwen25, null, null, 2, mmstar, [59.73]]
  - [3, qwen25, MCT, industrial, 2, medical, [57.13, 49.73, 53.38]]
  - [3, qwen25, MCT, industrial, 2, video, [14.76, 33.81, 24.29]]
  - [3, qwen25, MCT, industrial, 2, mmbench, [87.73]]
  - [3, qwen25, MCT, industrial, 2, mmstar, [60.20]]
  - [3, qwen25, MCT, medical, 2, industrial, [64.66, 57.09, 60.60]]
  - [3, qwen25, MCT, medical, 2, video, [3.33, 29.05, 16.19]]
  - [3, qwen25, MCT, medical, 2, mmbench, [87.66]]
  - [3, qwen25, MCT, medical, 2, mmstar, [60.67]]
  - [3, qwen25, MCT, video, 2, industrial, [46.12, 65.11, 56.30]]
  - [3, qwen25, MCT, video, 2, medical, [49.35, 50.65, 37.96],
     "49.35 and 50.65 are the shares of the two kinds of episode, and do not give the Overall of 37.96."]
  - [3, qwen25, MCT, video, 2, mmbench, [87.32]]
  - [3, qwen25, MCT, video, 2, mmstar, [60.27]]
  - [4, qwen25, null, null, 3, industrial, [12.12, 44.07, 27.20],
     "These fit 528 sensitive and 472 invariant episodes, not the 464 and 536 of the other tables."]
  - [4, qwen25, null, null, 3, medical, [3.75, 29.34, 16.71]]
  - [4, qwen25, null, null, 3, video, [0.00, 28.57, 14.29]]
  - [4, qwen25, MCT, industrial, 3, industrial, [55.60, 66.79, 61.60],
     "These fit 464 sensitive and 536 invariant episodes, but the base model's beside them fit 528 and 472."]
  - [4, qwen25, MCT, industrial, 3, medical, [50.28, 33.73, 41.90]]
  - [4, qwen25, MCT, industrial, 3, video, [10.95, 31.43, 21.19]]
  - [4, qwen25, MCT, medical, 3, industrial, [45.47, 48.32, 47.00],
     "These fit 464 sensitive and 536 invariant episodes, but the base model's beside them fit 528 and 472."]
  - [4, qwen25, MCT, medical, 3, medical, [63.98, 32.18, 47.87]]
  - [4, qwen25, MCT, medical, 3, video, [0.95, 28.57, 14.76]]
  - [4, qwen25, MCT, video, 3, industrial, [41.59, 54.66, 48.60],
     "These fit 464 sensitive and 536 invariant episodes, but the base model's beside them fit 528 and 472."]
  - [4, qwen25, MCT, video, 3, medical, [29.92, 23.58, 26.71]]
  - [4, qwen25, MCT, video, 3, video, [42.38, 66.67, 54.52]]
  - [10, qwen25, MCT3, industrial, 3, industrial, [58.33, 68.01, 62.90],
     "These fit 528 sensitive and 472 invariant episodes, not the 464 and 536 of the other tables."]
  - [10, qwen25, MCT3, medical, 3, medical, [56.75, 47.53, 52.08]]
  - [10, qwen25, MCT3, video, 3, video, [37.14, 74.76, 55.95]]
  - [11, qwen25, MCT3, industrial, 3, medical, [16.91, 45.85, 38.19],
     "This CS and CI give an Overall of 31.57."]
  - [11, qwen25, MCT3, industrial, 3, video, [9.05, 31.90, 20.48]]
  - [11, qwen25, MCT3, medical, 3, industrial, [52.46, 55.17, 51.70],
     "This CS and CI do not give this Overall, which is below both."]
  - [11, qwen25, MCT3, medical, 3, video, [2.38, 29.05, 15.71]]
  - [11, qwen25, MCT3, video, 3, industrial, [37.50, 54.87, 45.70],
     "These fit 528 sensitive and 472 invariant episodes, not the 464 and 536 of the other tables."]
  - [11, qwen25, MCT3, video, 3, medical, [35.18, 23.03, 29.30],
     "This CS and CI give an Overall of 29.03."]
  - [12, qwen25, MCT3, industrial, 2, industrial, [62.93, 77.43, 70.70]]
  - [12, qwen25, MCT3, industrial, 2, medical, [62.38, 40.86, 51.48]]
  - [12, qwen25, MCT3, industrial, 2, video, [13.33, 33.33, 23.33]]
  - [12, qwen25, MCT3, medical, 2, industrial, [68.32, 64.18, 66.10]]
  - [12, qwen25, MCT3, medical, 2, medical, [66.23, 64.26, 65.32],
     "This CS and CI give an Overall of 65.23."]
  - [12, qwen25, MCT3, medical, 2, video, [4.76, 29.52, 17.14]]
  - [12, qwen25, MCT3, video, 2, industrial, [43.53, 66.23, 55.70]]
  - [12, qwen25, MCT3, video, 2, medical, [42.78, 40.86, 41.81]]
  - [12, qwen25, MCT3, video, 2, video, [34.29, 83.81, 59.05]]
  - [13, qwen25, A, industrial, 2, industrial, [6.90, 85.82, 49.20]]
  - [13, qwen25, A, medical, 2, medical, [60.51, 64.90, 62.73]]
  - [13, qwen25, A, video, 2, video, [2.86, 70.95, 36.90]]
  - [13, qwen25, B, industrial, 2, industrial, [60.56, 73.51, 67.50]]
  - [13, qwen25, B, medical, 2, medical, [64.35, 56.03, 60.14]]
  - [13, qwen25, B, video, 2, video, [10.95, 81.90, 46.43]]
