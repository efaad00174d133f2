# The colours of figures and pages. Hues follow Okabe and Ito's palette, which colour-blind readers can tell apart.
ink: "#1f2328"
muted: "#5d646d"
rule: "#c9ccd1"
faint: "#e8e8e6"
paper: "#ffffff"
wash: "#f6f5f2"
accent: "#0b5c8f"

positive: "#e0620d"  # a score that supports the prediction
negative: "#1478b8"

# Families of methods
gradient: "#0072b2"
more_gradient: "#6cb8e6"  # lines, once the dash patterns run out
perturbation: "#c85400"
attention: "#00835f"
control: "#737980"
other: "#a8508a"
own: "#7d6b00"  # a family that a user names

# Modalities
text: "#17527d"
position: "#7cc0ea"
layout: "#e69f00"
image: "#b8679a"
