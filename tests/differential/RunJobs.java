import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs one Streaming job for each directory in the arguments, all in one JVM.
 *
 * <p>A directory's file "arguments" has the job's NUL-separated command line. If the command succeeds, the file
 * "succeeded" is created there.
 */
public class RunJobs {
    public static void main(String[] directories) throws InterruptedException {
        // A parallel stream would deadlock, because Hadoop's tasks also use the common pool.
        ExecutorService executor = Executors.newFixedThreadPool(3);
        executor.invokeAll(Arrays.stream(directories).map(path -> Executors.callable(() -> runJob(path))).toList());
        System.exit(0);
    }

    static void runJob(String directory) {
        Configuration conf = new Configuration();
        // By default, the client sleeps for seconds after each job.
        conf.set("mapreduce.client.completion.pollinterval", "10");
        conf.set("mapreduce.client.progressmonitor.pollinterval", "10");
        // A cached file system would keep the first job's block size.
        conf.set("fs.file.impl.disable.cache", "true");
        // Every mapper allocates and zeroes a buffer of this many megabytes.
        conf.set("mapreduce.task.io.sort.mb", "1");
        conf.set("hadoop.tmp.dir", directory + "/tmp");
        conf.set("mapreduce.jobtracker.staging.root.dir", directory + "/tmp");
        try {
            String[] arguments = Files.readString(Path.of(directory, "arguments")).split("\0", -1);
            if (ToolRunner.run(conf, new StreamJob(), arguments) == 0) {
                Files.createFile(Path.of(directory, "succeeded"));
            }
        } catch (Exception exception) {
            exception.printStackTrace();
        }
    }
}
