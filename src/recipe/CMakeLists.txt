sortie_layer(recipe USES check catalog fit)
sortie_embed(recipe sortie::recipe families_yaml families.yaml)
