# The manual page and the completion script, which the program makes from its own help.
add_custom_command(TARGET suitei_cli POST_BUILD
                   COMMAND suitei_cli manual > suitei.1
                   COMMAND suitei_cli completion > suitei.bash)
if(SKBUILD)
  set(share "${SKBUILD_DATA_DIR}/share")
  set(component COMPONENT python)
else()
  set(share share)
endif()
install(FILES "${PROJECT_BINARY_DIR}/suitei.1" DESTINATION "${share}/man/man1" ${component})
install(FILES "${PROJECT_BINARY_DIR}/suitei.bash" RENAME suitei
        DESTINATION "${share}/bash-completion/completions" ${component})
