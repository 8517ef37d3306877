#!/usr/bin/env bash
# Runs a real Hadoop, for the tests and for trying mapline without a cluster.
set -euo pipefail

print_usage() {
    cat <<'USAGE'
usage: scripts/hadoop.sh install               download Hadoop into .hadoop (needs java and mvn)
       scripts/hadoop.sh local [COMMAND...]    run COMMAND with Hadoop's local runner
       scripts/hadoop.sh cluster [COMMAND...]  run COMMAND with a temporary three-node HDFS and YARN (Linux)
       scripts/hadoop.sh kill-node N           within 'cluster': kill the daemons and containers of node 1, 2 or 3
       scripts/hadoop.sh start-node N          within 'cluster': start that node again

COMMAND is your shell by default. It gets PATH, HADOOP_HOME and HADOOP_STREAMING_JAR. On the cluster it
also gets MAPLINE_CLUSTER_LOGS, the directory of the containers' logs, and it has no network.
MAPLINE_HADOOP_VERSION, such as 2.7.7 or 3.1.3, selects another Hadoop version for 'local'.
USAGE
}

cluster_version=3.4.2
version=${MAPLINE_HADOOP_VERSION:-$cluster_version}
node_numbers=(1 2 3)
# Nine JVMs start at once, possibly on a loaded machine with two cores.
startup_timeout_seconds=600
repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
resource_directory=$repository/scripts/hadoop

export HADOOP_HOME=$repository/.hadoop
maven_profile=cluster
if [[ $version != "$cluster_version" ]]; then
    HADOOP_HOME+=/$version
    maven_profile=client
fi
export HADOOP_STREAMING_JAR=$HADOOP_HOME/share/hadoop/tools/lib/hadoop-streaming-$version.jar

die() {
    echo "hadoop.sh: $*" >&2
    exit 1
}

# Arguments: the command, and the package that provides it.
require_command() {
    command -v "$1" >/dev/null || die "cannot find $1: install $2"
}

# Files are written to a staging directory and then renamed, so that an interrupted or concurrent
# installation is never partly visible.
install_hadoop() {
    require_command "${JAVA_HOME:+$JAVA_HOME/bin/}java" "Java 17"
    mkdir -p "$HADOOP_HOME/bin" "$HADOOP_HOME/etc/hadoop"
    staging_directory=$(mktemp -d "$HADOOP_HOME/stage.XXXXXX")
    trap 'rm -rf "$staging_directory"' EXIT
    [[ -f $HADOOP_STREAMING_JAR ]] || download_jars
    install_file hadoop bin/hadoop
    install_file hadoop bin/yarn
    install_file log4j.properties etc/hadoop/log4j.properties
    install_file core-site.xml etc/hadoop/core-site.xml
    rm -r "$staging_directory"
    trap - EXIT
}

download_jars() {
    require_command mvn Maven
    echo "hadoop.sh: downloading Hadoop $version (up to 100 MB) into $HADOOP_HOME" >&2
    local share=$staging_directory/share/hadoop
    mvn --batch-mode --quiet --file "$resource_directory/pom.xml" dependency:copy-dependencies -P $maven_profile \
        -Dhadoop.version="$version" -DoutputDirectory="$share/common/lib" >&2 </dev/null ||
        die "Maven could not download Hadoop $version"
    mkdir -p "$share/tools/lib" "$share/hdfs"
    mv "$share/common/lib/hadoop-streaming-$version.jar" "$share/tools/lib"
    # Test jars contain configuration files that would override ours. Only the HDFS daemons get one,
    # because it contains the web pages that they serve.
    [[ $maven_profile != cluster ]] || mv "$share/common/lib/hadoop-hdfs-$version-tests.jar" "$share/hdfs"
    rm -f "$share"/common/lib/*-tests.jar
    mv "$staging_directory/share" "$HADOOP_HOME" 2>/dev/null || [[ -f $HADOOP_STREAMING_JAR ]] ||
        die "$HADOOP_HOME is damaged or contains another version: remove it"
}

# Arguments: a file in $resource_directory, and its path in $HADOOP_HOME.
install_file() {
    cmp -s "$resource_directory/$1" "$HADOOP_HOME/$2" && return
    cp "$resource_directory/$1" "$staging_directory/file"
    mv "$staging_directory/file" "$HADOOP_HOME/$2"
}

# The network namespace is needed because Hadoop has no authentication, and some of its servers bind to
# all addresses. The PID namespace kills all daemons and containers when its first process exits.
run_cluster() {
    PATH=$PATH:/usr/sbin:/sbin
    require_command unshare util-linux
    require_command setpriv util-linux
    require_command ip iproute2
    local unshare_command=(unshare --map-root-user --net --uts --pid --mount-proc --kill-child)
    "${unshare_command[@]}" true || die "the cluster needs unprivileged user namespaces; 'local' does not"

    MAPLINE_CLUSTER_STATE=$(mktemp -d --tmpdir mapline-cluster.XXXXXX)
    export MAPLINE_CLUSTER_STATE
    trap stop_cluster EXIT
    # A background job lets this shell handle a signal at once. Bash makes a background job ignore
    # Ctrl-C and read /dev/null; the trap and the redirection undo that.
    (
        trap - INT QUIT
        exec setpriv --pdeathsig KILL "${unshare_command[@]}" "$repository/scripts/hadoop.sh" in-namespace "$@"
    ) <&0 &
    wait $!
}

stop_cluster() {
    local pid
    for pid in $(jobs -pr); do
        kill -KILL "$pid"
        wait "$pid" || true
    done 2>/dev/null
    # After a signal, daemons that have not exited yet may still create files.
    rm -rf "$MAPLINE_CLUSTER_STATE" 2>/dev/null || { sleep 1 && rm -rf "$MAPLINE_CLUSTER_STATE"; }
}

start_cluster() {
    ip link set lo up
    hostname localhost # Resolving the machine's own name may need DNS.
    mkdir "$state_directory/tmp"

    export HADOOP_CONF_DIR=$resource_directory/cluster
    export MAPLINE_CLUSTER_LOGS=$state_directory/containers
    # The optimizing compiler costs a short-lived JVM more than it saves. Performance data is a file
    # in /tmp that is named by PID, so it would collide between PID namespaces.
    export MAPLINE_CLUSTER_JVM="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
    export HADOOP_OPTS="$MAPLINE_CLUSTER_JVM ${HADOOP_OPTS:-}"
    # YARN starts containers with $JAVA_HOME/bin/java.
    JAVA_HOME=${JAVA_HOME:-$(readlink -f "$(command -v java)")}
    export JAVA_HOME=${JAVA_HOME%/bin/java}

    local node
    start_process format hdfs.server.namenode.NameNode -format
    start_process resourcemanager yarn.server.resourcemanager.ResourceManager
    wait_for_log_line format "Shutting down NameNode"
    start_process namenode hdfs.server.namenode.NameNode
    wait_for_log_line namenode "Leaving safe mode"
    # Clients ask it for the state and counters of a job whose application master has exited.
    start_process historyserver mapreduce.v2.hs.JobHistoryServer
    for node in "${node_numbers[@]}"; do start_node "$node"; done
    for node in "${node_numbers[@]}"; do wait_for_node "$node"; done
    start_process mkdir fs.FsShell -mkdir -p "/user/${HADOOP_USER_NAME:-root}"
    wait $! || fail_startup mkdir "failed"
    wait_for_log_line historyserver "Instantiated HistoryClientService"
}

# The configuration files derive a node's ports from mapline.node, and its directories from hadoop.tmp.dir.
start_node() {
    local node_options="$HADOOP_OPTS -Dmapline.node=$1 -Dhadoop.tmp.dir=$state_directory/node$1"
    HADOOP_OPTS=$node_options start_process "datanode$1" hdfs.server.datanode.DataNode
    HADOOP_OPTS=$node_options start_process "nodemanager$1" yarn.server.nodemanager.NodeManager
}

wait_for_node() {
    wait_for_log_line "datanode$1" "Successfully sent block report"
    wait_for_log_line "nodemanager$1" "Registered with ResourceManager"
}

# Like a power failure, this gives no process the chance to unregister.
kill_node() {
    local process
    kill -KILL "$(<"$state_directory/datanode$1.pid")" "$(<"$state_directory/nodemanager$1.pid")"
    # The working directory of a container's processes is in its node's directory.
    for process in /proc/[0-9]*; do
        if [[ $(readlink "$process/cwd") == "$(realpath "$state_directory")/node$1/"* ]]; then
            kill -KILL "${process#/proc/}" 2>/dev/null || true
        fi
    done
}

# Arguments: a name for the log file, a class below org.apache.hadoop, and its arguments.
# The process gets its own session, so that the terminal's Ctrl-C does not reach it.
start_process() {
    : >"$state_directory/$1.log"
    HADOOP_CLASSPATH="$HADOOP_HOME/share/hadoop/hdfs/*" \
        HADOOP_OPTS="$HADOOP_OPTS -Xmx512m -Djava.io.tmpdir=$state_directory/tmp" \
        env --chdir="$state_directory" setsid hadoop "org.apache.hadoop.$2" "${@:3}" >>"$state_directory/$1.log" 2>&1 &
    process_names[$!]=$1
    echo $! >"$state_directory/$1.pid"
}

# Arguments: a process name, and a pattern. Polls the log, because querying a daemon would start a JVM
# each time. Fails if any process has failed, since the daemons depend on each other.
wait_for_log_line() {
    local pid
    until grep -q "$2" "$state_directory/$1.log"; do
        for pid in "${!process_names[@]}"; do
            kill -0 "$pid" 2>/dev/null && continue
            wait "$pid" || fail_startup "${process_names[pid]}" "exited with status $?"
            unset 'process_names[pid]'
        done
        ((SECONDS < startup_timeout_seconds)) || fail_startup "$1" "was not ready in $startup_timeout_seconds s"
        sleep 0.2
    done
}

fail_startup() {
    tail -n 30 "$state_directory/$1.log" >&2
    die "cluster startup: $1 $2; the end of its log is above"
}

require_node_number() {
    [[ -d $state_directory ]] || die "$action works only within 'cluster'"
    [[ " ${node_numbers[*]} " == *" $1 "* ]] || die "$action needs a node number: ${node_numbers[*]}"
}

state_directory=${MAPLINE_CLUSTER_STATE:-}
process_names=() # By PID.
action=${1:-}
shift || true
(($#)) || set -- "${SHELL:-bash}"

case $action in
install)
    install_hadoop
    ;;
local)
    install_hadoop
    # An inherited HADOOP_CONF_DIR could send the jobs to a real cluster.
    HADOOP_CONF_DIR=$HADOOP_HOME/etc/hadoop PATH=$HADOOP_HOME/bin:$PATH exec "$@"
    ;;
cluster)
    [[ $version == "$cluster_version" ]] || die "the cluster is always Hadoop $cluster_version: unset MAPLINE_HADOOP_VERSION"
    install_hadoop
    PATH=$HADOOP_HOME/bin:$PATH
    run_cluster "$@"
    ;;
kill-node)
    require_node_number "$1"
    kill_node "$1"
    ;;
start-node)
    require_node_number "$1"
    start_node "$1"
    wait_for_node "$1"
    ;;
in-namespace)
    (($$ == 1)) || die "in-namespace is internal: use 'cluster'"
    start_cluster
    # Not exec: the first process of a PID namespace must reap orphans, and it ignores most signals.
    "$@"
    ;;
-h | --help | help)
    print_usage
    ;;
*)
    print_usage >&2
    exit 2
    ;;
esac
