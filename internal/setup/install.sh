#!/bin/sh
# Installs the system packages that are missing for the groups named:
# download, build, speech, node, python, postgres, redis, proxy, network, recordings, browser.
set -eu
PATH=$PATH:/usr/sbin:/sbin

fail() {
	echo "sayso: $*" >&2
	exit 1
}
have() { command -v "$1" >/dev/null 2>&1; }

# missing prints the Debian name of each package that a group lacks. It looks for
# the thing itself, so that one installed in another way counts.
missing() {
	for group; do
		case $group in
		download)
			have curl || echo curl ca-certificates
			have unzip || echo unzip
			;;
		build)
			have "${CC:-cc}" || echo gcc libc6-dev
			have pkg-config || echo pkg-config
			pkg-config --exists opus 2>/dev/null || echo libopus-dev
			;;
		speech)
			have flite || echo flite
			have pocketsphinx_batch || echo pocketsphinx
			[ -d /usr/share/pocketsphinx/model/en-us ] || echo pocketsphinx-en-us
			;;
		node)
			have node || echo nodejs
			have npm || echo npm
			;;
		python)
			[ "$(uname)" = Linux ] || continue # the sandbox runs nowhere else
			[ -x /usr/bin/python3 ] && /usr/bin/python3 -I -c 'import ctypes' 2>/dev/null || echo python3
			have bwrap || echo bubblewrap
			;;
		postgres)
			have initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || echo postgresql
			;;
		network)
			have ip || echo iproute2
			have nft || echo nftables
			have turnserver || echo coturn
			have pebble-challtestsrv || echo pebble
			;;
		redis)
			have redis-server || echo redis-server
			;;
		proxy)
			have nginx || echo nginx
			have curl || echo curl
			;;
		recordings)
			have ffmpeg || echo ffmpeg
			[ -f /usr/share/asterisk/sounds/en_US_f_Allison/activated.g722 ] || echo asterisk-core-sounds-en asterisk-core-sounds-en-g722
			;;
		browser)
			have chromium || echo chromium
			have firefox-esr || echo firefox-esr
			have pulseaudio || echo pulseaudio
			;;
		*) fail "no such group of packages: $group" ;;
		esac
	done
}

# older tells whether version $1 comes before version $2.
older() { [ "$(printf '%s\n' "$1" "$2" | sort -V | head -n 1)" != "$2" ]; }

# check_node takes a version of Node.js, and where it is from.
check_node() {
	! older "$1" 20.19 || fail "the checks need Node.js 20.19 or later, and $2 is $1. Get it from https://nodejs.org/ and run make again."
}

case " $* " in *" node "*) ! have node || check_node "$(node -p process.versions.node)" "this one" ;; esac

packages=$(missing "$@")
if [ -n "$packages" ]; then
	packages=$(echo "$packages" | xargs)
	have apt-get || fail "these are missing (Debian's names): $packages. Install them with your package manager and run make again."
	sudo=
	if [ "$(id -u)" != 0 ]; then
		have sudo || fail "run this as root, then make again: apt-get install $packages"
		sudo=sudo
	fi
	# Another program may hold apt's lock, and one unreachable source need not stop the install.
	$sudo apt-get -qq update || true
	case " $packages " in *" nodejs "*)
		offered=$(apt-cache show --no-all-versions nodejs 2>/dev/null | sed -n 's/^Version: \([0-9]*:\)\{0,1\}\([0-9.]*\).*/\2/p')
		[ -z "$offered" ] || check_node "$offered" "this system's package"
		;;
	esac
	echo "Installing $packages"
	install() {
		$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends "$@" ||
			fail "could not install: $*"
	}
	# Tests start their own PostgreSQL, so the package is kept from creating and starting one.
	case " $packages " in *" postgresql "*)
		install postgresql-common
		clusters=/etc/postgresql-common/createcluster.conf
		if ! grep -q '^create_main_cluster' $clusters; then
			trap '$sudo pg_conftool $clusters remove create_main_cluster' EXIT
			$sudo pg_conftool $clusters set create_main_cluster false
		fi
		;;
	esac
	# shellcheck disable=SC2086 # a list of words
	install $packages
	# Debian starts these as services. Tests run their own, so none that we brought is left listening.
	for package in $packages; do
		case $package in coturn | nginx | redis-server | redis-sentinel)
			[ ! -d /run/systemd/system ] || $sudo systemctl -q disable --now "$package"
			;;
		esac
	done
fi
