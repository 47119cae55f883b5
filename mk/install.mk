## make install       to PREFIX (default /usr/local), under DESTDIR; also BINDIR LIBDIR INCLUDEDIR MANDIR
## make uninstall     with the same settings

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man

# What a program that links a static library needs too.
STATIC_LIBS = $(strip $(foreach name,$(LIBRARIES), \
	$(if $(wildcard $(DEPS)/lib/lib$(name).a),,-l$(name))) $(SYSTEM_LIBS))
install_settings = BUILD SHIPPED_ARCHIVE VERSION ABI STATIC_LIBS DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR

install: all binaries
install uninstall:
	@$(foreach name,$(install_settings),$(name)=$(call quoted,$($(name)))) sh scripts/install.sh $@

.PHONY: install uninstall
