#!/usr/bin/env bash
# Runs a streaming job as Hadoop would, with `sort` as the shuffle: map, partition, sort, reduce.
set -euo pipefail

usage() {
    cat <<'END'
usage: local.sh JOB [-o DIR] [-r N] [--keep DIR] INPUT... [-- OPTIONS]
       local.sh --mapper CMD --reducer CMD [-o DIR] [-r N] [--keep DIR] INPUT...

  -o DIR      write part files to this new directory, not to standard output
  -r N        the number of reducers; above 1 it needs -o
  --keep DIR  keep each stage's records in this new directory
  OPTIONS     are passed to both JOB-map and JOB-reduce
  CMD         any shell command; one mapper runs per file, and reads it from standard input

example: local.sh wordcount in.txt -- --lowercase
END
}

# Arguments: the exit code and the message.
die() {
    echo "local.sh: error: $2" >&2
    exit "$1"
}

job='' mapper='' reducer='' output='' keep_directory='' reducers=1 inputs=()
while (($#)); do
    case $1 in
    -o | -r | --keep | --mapper | --reducer) [[ -n ${2-} ]] || die 2 "$1 needs a value" ;;
    esac
    case $1 in
    -o) output=$2 && shift ;;
    -r) reducers=$2 && shift ;;
    --keep) keep_directory=$2 && shift ;;
    --mapper) mapper=$2 && shift ;;
    --reducer) reducer=$2 && shift ;;
    -h | --help) usage && exit ;;
    --) shift && break ;;
    -D* | -input | -output | -mapper | -reducer | -combiner | -partitioner | -numReduceTasks | -file | -files | -cmdenv | -jobconf)
        die 2 "$1 is a Hadoop option; pass the whole Hadoop command line to \`mapline streaming\`"
        ;;
    -?*) die 2 "unknown option $1; a job's options go after --" ;;
    *) inputs+=("$1") ;;
    esac
    shift
done
if [[ -z $mapper$reducer ]]; then
    ((${#inputs[@]})) || { usage >&2 && exit 2; }
    job=${inputs[0]} inputs=("${inputs[@]:1}")
elif [[ -z $mapper || -z $reducer || $# -gt 0 ]]; then
    die 2 "give both --mapper and --reducer, each with its own options"
fi
[[ $reducers =~ ^[1-9][0-9]*$ ]] || die 2 "-r needs a number from 1, not $reducers"
[[ $reducers == 1 || -n $output ]] || die 2 "-r $reducers needs -o DIR for the part files"
for directory in "$output" "$keep_directory"; do
    [[ ! -e $directory && ! -L $directory ]] || die 1 "$directory exists already"
done

# Executables come from MAPLINE_BIN, or from the newer of this checkout's release and debug builds, or from PATH.
target_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/target
build_directory=$target_directory/release
[[ $target_directory/debug/mapline -nt $build_directory/mapline ]] && build_directory=$target_directory/debug
PATH=${MAPLINE_BIN:-$build_directory}:$PATH
command -v mapline >/dev/null || die 1 "cannot find mapline; run \`cargo build --release\`, or set MAPLINE_BIN"
[[ -z $job ]] || command -v "$job-map" >/dev/null || die 2 "there is no job $job: cannot find $job-map"

temp_directory=$(mktemp -d) staging_directory=''
trap 'rm -rf "$temp_directory" "$staging_directory"' EXIT
# Without this trap, bash ignores SIGINT if the foreground command exits normally just before it gets the signal.
trap 'trap - INT; kill -INT $$' INT
records_directory=${keep_directory:-$temp_directory}
mkdir -p "$records_directory/mapped"
if [[ -n $output ]]; then
    # A sibling of the output directory, so that the final rename is atomic.
    mkdir -p "$(dirname "$output")"
    staging_directory=$(mktemp -d "$(dirname "$output")/.local.sh.XXXXXX")
    mkdir "$staging_directory/parts"
fi
export mapreduce_job_reduces=$reducers mapred_reduce_tasks=$reducers

# A stage gets SIGPIPE (exit code 141) if its reader exits early, as `head` does. That is not a failure.
allow_sigpipe() { "$@" || (($? == 141)); }

# Runs a command in the environment of a Hadoop task, which also has the deprecated name of each variable.
# Arguments: m or r, the task index, and the command.
run_task() {
    local is_map=false attempt
    [[ $1 == r ]] || is_map=true
    printf -v attempt 'attempt_local_0001_%s_%06d_0' "$1" "$2"
    mapreduce_task_ismap=$is_map mapred_task_is_map=$is_map mapreduce_task_partition=$2 mapred_task_partition=$2 \
        mapreduce_task_attempt_id=$attempt mapred_task_id=$attempt \
        mapreduce_job_working_dir=file:$PWD mapred_working_dir=file:$PWD allow_sigpipe bash -o pipefail -c "$3"
}

partition_records() { mapline harness partition "$reducers" "$records_directory/mapped"; }

if [[ -z $job ]]; then
    partition_records </dev/null
    mapline harness list -- ${inputs[@]+"${inputs[@]}"} >"$temp_directory/files"
    task_index=0
    while IFS= read -r -d '' -u 3 file; do
        mapline harness feed "$file" |
            mapreduce_map_input_file=file:$file map_input_file=file:$file \
                mapreduce_map_input_start=0 map_input_start=0 run_task m $task_index "$mapper" |
            partition_records || die 1 "the mapper failed on $file"
        task_index=$((task_index + 1))
    done 3<"$temp_directory/files"
elif ((reducers == 1)); then
    "$job-map" "$@" -- ${inputs[@]+"${inputs[@]}"} >"$records_directory/mapped/part-00000"
else
    "$job-map" "$@" -- ${inputs[@]+"${inputs[@]}"} | partition_records
fi

# Sorts by the key only: on a cluster, the values of a key arrive in no particular order.
sort_partition() { allow_sigpipe env LC_ALL=C sort -s -t $'\t' -k1,1 "$records_directory/mapped/$part"; }

run_reducer() {
    if [[ -n $job ]]; then
        # Setting MAPLINE_OPTIONS tells the reducer that the mapper got the same options.
        MAPLINE_OPTIONS=${MAPLINE_OPTIONS-} "$job-reduce" --sorted "$@"
    else
        run_task r "$task_index" "$reducer"
    fi
}

[[ -z $keep_directory ]] || mkdir "$records_directory/sorted"
for ((task_index = 0; task_index < reducers; task_index++)); do
    printf -v part 'part-%05d' $task_index
    [[ -z $keep_directory ]] || sort_partition >"$records_directory/sorted/$part"
    [[ -z $output ]] || exec >"$staging_directory/parts/$part"
    sort_partition | run_reducer "$@" || die 1 "sorting or reducing $part failed"
done

if [[ -n $output ]]; then
    : >"$staging_directory/parts/_SUCCESS"
    sync "$staging_directory/parts"/* "$staging_directory/parts"
    [[ ! -e $output ]] || die 1 "$output appeared while the job ran"
    mv "$staging_directory/parts" "$output"
fi
