sortie_layer(report USES metrics)
sortie_embed(report sortie::report page_style page.css)
sortie_embed(report sortie::report page_script page.js)
