// Prints each event that GCToolKit finds in each log: the log, its class, its cause, its seconds.
import com.microsoft.gctoolkit.GCToolKit;
import com.microsoft.gctoolkit.aggregator.Aggregates;
import com.microsoft.gctoolkit.aggregator.Aggregation;
import com.microsoft.gctoolkit.aggregator.Aggregator;
import com.microsoft.gctoolkit.aggregator.Collates;
import com.microsoft.gctoolkit.aggregator.EventSource;
import com.microsoft.gctoolkit.event.GCEvent;
import com.microsoft.gctoolkit.event.jvm.JVMEvent;
import com.microsoft.gctoolkit.io.SingleGCLogFile;
import com.microsoft.gctoolkit.message.*;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

public class ReadLogs {
    @Aggregates({EventSource.GENERATIONAL})
    public static class Gatherer extends Aggregator<Events> {
        public Gatherer(Events events) {
            super(events);
            register(GCEvent.class, events.list::add);
        }
    }

    @Collates(Gatherer.class)
    public static class Events extends Aggregation {
        final List<GCEvent> list = new ArrayList<>();

        @Override
        public boolean hasWarning() {
            return false;
        }

        @Override
        public boolean isEmpty() {
            return list.isEmpty();
        }
    }

    // Stands in for the Vert.x event bus, which is a far larger download than the parser.
    static class Direct<M, L extends ChannelListener<M>> implements Channel<M, L> {
        private final List<L> listeners = new ArrayList<>();

        @Override
        public void registerListener(L listener) {
            listeners.add(listener);
        }

        @Override
        public void publish(ChannelName channel, M message) {
            for (L listener : listeners) {
                if (listener.channel() == channel) {
                    listener.receive(message);
                }
            }
        }

        @Override
        public void close() {}
    }

    static class Lines extends Direct<String, DataSourceParser> implements DataSourceChannel {}

    static class Parsed extends Direct<JVMEvent, JVMEventChannelListener>
            implements JVMEventChannel {}

    public static void main(String[] logs) throws Exception {
        for (String log : logs) {
            Events events = new Events();
            GCToolKit toolKit = new GCToolKit();
            toolKit.loadDataSourceChannel(new Lines());
            toolKit.loadJVMEventChannel(new Parsed());
            toolKit.loadAggregation(events);
            toolKit.analyze(new SingleGCLogFile(Path.of(log)));
            for (GCEvent event : events.list) {
                System.out.println(log + "\t" + event.getClass().getSimpleName() + "\t"
                        + event.getGCCause() + "\t" + event.getDuration());
            }
        }
        System.exit(0); // an aggregator leaves a thread running
    }
}
