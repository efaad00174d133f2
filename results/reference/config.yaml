# The reference study: the `small` preset with more pages, targets and samples, which a GPU affords.
#   snakemake --cores 8 --resources gpu=1 --configfile results/reference/config.yaml
# It was run on samples of the datasets; docs/reference-study.md gives their sizes.
preset: small
datasets: [funsd, cord, sroie, wildreceipt, rvl_cdip, doclaynet]
methods: [saliency, input_x_gradient, guided_backprop, integrated_gradients, gradient_shap, deeplift, deep_shap,
          feature_ablation, occlusion, lime, kernel_shap, raw_attention, attention_rollout, random,
          hierarchical_shapley, kernel_shap_2n]
max_targets: 6
dataset_settings:
  funsd: &pages {explain: 12, shard_size: 12}
  cord: *pages
  sroie: *pages
  wildreceipt: *pages
  rvl_cdip: {explain: 20, shard_size: 20, ocr_shards: 16}
  doclaynet: {explain: 20, shard_size: 20, validation_share: 0.15}
method_settings:
  integrated_gradients: {steps: 50}
  gradient_shap: {samples: 50}
  deep_shap: {references: 16}
  lime: {samples: 200}
  kernel_shap: {samples: 200}
  kernel_shap_2n: {use: "benchmarks/equal_passes.py:kernel_shap_2n"}
training:
  cls: {epochs: 16, patience: 8}
sweep: {documents: {cls: 40, ser: 12}}
probes: {curve_steps: 40, chunks: 100, subsets: 100, infidelity_draws: 50, sensitivity_draws: 3}
report: {show_documents: false}
