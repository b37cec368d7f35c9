sortie_layer(recipe USES rules catalog fit)
foreach(file common own adapter nemo neuron llmft verl checkpointless nova evaluation)
  sortie_embed(recipe sortie::recipe ${file}_yaml families/${file}.yaml)
endforeach()
