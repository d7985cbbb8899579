key: conversation
version: 1
title: Motives, naturalness and dissatisfaction
summary: One pass over the conversation for why the person wrote, how natural the reply was, and what was wrong with it.
citation: >-
  Categories from Tao et al. 2024 (arXiv 2403.18121) and Kim et al. 2024 (arXiv 2311.07434).
  The wording and the examples are Turnmark's.
include: [crd, dissatisfaction]
