# PlantVillage's classes. Their order of severity is model-labelled, and is no agronomic advice.
question: Is there an anomaly in the image?
categories:
  grape: {split: test, normal: [healthy], minor: [leaf_blight], moderate: [black_rot], severe: [esca]}
