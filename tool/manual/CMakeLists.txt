# The man page, shell completion and the manual.

install(FILES tandem.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME tandem)
install(FILES tandem.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _tandem)
install(FILES tandem.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tandem)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tandem)

# The page is made by running the command.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    set(page ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_MANDIR}/man1/tandem.1)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_MANDIR}/man1)
    add_custom_command(OUTPUT ${page} DEPENDS tandem-command make-page page.awk tandem.1.in VERBATIM
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-page ${page} ${CMAKE_CROSSCOMPILING_EMULATOR}
                $<TARGET_FILE:tandem-command>)
    add_custom_target(tandem-man-page ALL DEPENDS ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
