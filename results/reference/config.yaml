# The reference study: the `small` preset on five datasets. docs/reference-study.md describes the samples and the results.
preset: small
datasets: [funsd, cord, wildreceipt, rvl_cdip, doclaynet]
methods: [saliency, input_x_gradient, guided_backprop, integrated_gradients, gradient_shap, deeplift, deep_shap,
          feature_ablation, occlusion, lime, kernel_shap, raw_attention, attention_rollout, random, hierarchical_shapley]
threads: 1
dataset_settings:
  doclaynet: {validation_share: 0.15}  # the sample has only 72 pages
report: {show_documents: false}
