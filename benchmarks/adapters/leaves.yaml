# PlantVillage's classes. Their order of severity is model-labelled, and is no agronomic advice.
question: Is there an anomaly in the image?
categories:
  apple: {split: train, normal: [healthy], minor: [cedar_rust], moderate: [scab], severe: [black_rot]}
  corn:
    {split: train, normal: [healthy], minor: [common_rust], moderate: [gray_leaf_spot], severe: [northern_leaf_blight]}
