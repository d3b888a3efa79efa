# Installing and packaging. The Makefile includes this.
.PHONY: install uninstall deb

PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man/man1
DOCDIR = $(PREFIX)/share/doc/mcmcd
UNITDIR = $(PREFIX)/lib/systemd/system

VERSION = $(lastword $(shell $(BUILD)/mcmcd --version))
FILL_IN = sed -e 's|@VERSION@|$(VERSION)|; s|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|'
# The man page's options are those of --help, apart from this machine's number of cores.
OPTIONS_AS_ROFF = $(BUILD)/mcmcd --help | sed -nE '/--workers/s/[0-9]+]$$/the cores]/; s/-/\\-/g; s/^  (\\-[^ ]+) ([^ ]+) +(.*)/.TP\n.BI \1 " \2"\n\3/p'

install: all
	install -D $(BUILD)/mcmcd '$(DESTDIR)$(BINDIR)/mcmcd'
	$(OPTIONS_AS_ROFF) | $(FILL_IN) -e '/@OPTIONS@/{r /dev/stdin' -e 'd;}' docs/mcmcd.1 \
	    | install -D -m 644 /dev/stdin '$(DESTDIR)$(MANDIR)/mcmcd.1'
	$(FILL_IN) docker/mcmcd.service | install -D -m 644 /dev/stdin '$(DESTDIR)$(UNITDIR)/mcmcd.service'
	find README.md LICENSE docs -type f ! -name mcmcd.1 -exec install -D -m 644 {} '$(DESTDIR)$(DOCDIR)/{}' ';'

uninstall:
	rm -rf '$(DESTDIR)$(BINDIR)/mcmcd' '$(DESTDIR)$(MANDIR)/mcmcd.1' \
	    '$(DESTDIR)$(UNITDIR)/mcmcd.service' '$(DESTDIR)$(DOCDIR)'

# dpkg-shlibdeps finds the libraries' packages, but only beside a debian/control.
STAGE = $(abspath $(BUILD))/deb/debian/mcmcd

deb: all
	@$(INSTALL_PACKAGES) deb
	rm -rf $(BUILD)/deb
	umask 022 && $(MAKE) install PREFIX=/usr DESTDIR=$(STAGE)
	strip $(STAGE)/usr/bin/mcmcd
	gzip -9n $(STAGE)/usr/share/man/man1/mcmcd.1
	mv $(STAGE)/usr/share/doc/mcmcd/LICENSE $(STAGE)/usr/share/doc/mcmcd/copyright
	install -d $(STAGE)/DEBIAN && install docker/debian/postinst docker/debian/prerm $(STAGE)/DEBIAN
	touch $(STAGE)/../control
	libraries=$$(cd $(BUILD)/deb && dpkg-shlibdeps -O $(STAGE)/usr/bin/mcmcd) \
	    && $(FILL_IN) -e "s/@ARCHITECTURE@/$$(dpkg --print-architecture)/; s/@LIBRARIES@/$${libraries#*=}/" \
	    docker/debian/control > $(STAGE)/DEBIAN/control
	dpkg-deb --root-owner-group --build $(STAGE) $(BUILD)
