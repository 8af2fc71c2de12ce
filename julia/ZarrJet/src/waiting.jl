# Waiting for the library while other tasks run, also where Julia has one thread.

mutable struct Job
    const body::Any
    outcome::Any
    failed::Bool
    @atomic interrupted::Bool
end

is_interrupted(address::Ptr{Cvoid})::Int32 = @atomic (unsafe_pointer_to_objref(address)::Job).interrupted

function set_interrupt_check(check::Ptr{Cvoid}, address::Ptr{Cvoid})
    return ccall(symbol(:zj_set_interrupt_check), Cvoid, (Ptr{Cvoid}, Ptr{Cvoid}), check, address)
end

"Nothing may be thrown from here, since libuv's thread has no handler."
function run_job(address::Ptr{Cvoid})::Cint
    job = unsafe_pointer_to_objref(address)::Job
    try
        set_interrupt_check(@cfunction(is_interrupted, Int32, (Ptr{Cvoid},)), address)
        try
            job.outcome = Base.invokelatest(job.body)
        finally
            set_interrupt_check(C_NULL, C_NULL)
        end
    catch failure
        job.outcome, job.failed = failure, true
    end
    return 0
end

"""
Runs `body`, which may block in the library and must not yield, on a thread of libuv's pool. An
interrupt cancels a change to a shape or a creation, and is thrown at once unless `settle` is set.
So `body` must itself hold on to whatever the library uses.
"""
function blocking(@nospecialize(body); settle::Bool=false)
    job = Job(body, nothing, false, false)
    runner = @cfunction(run_job, Cint, (Ptr{Cvoid},))
    # A task of its own keeps the job alive if the caller is interrupted.
    task = Threads.@spawn Threads.threadpool() GC.@preserve job begin
        @threadcall(runner, Cint, (Ptr{Cvoid},), pointer_from_objref(job))
    end
    try
        wait(task)
    catch
        @atomic job.interrupted = true
        settle && wait(task)
        rethrow()
    end
    return job.failed ? throw(job.outcome) : job.outcome
end

"""
A read or write in flight. Whoever can reach it keeps `roots` alive, and if it is lost to an interrupt
while it starts, its finalizer waits for the library to leave them alone.
"""
mutable struct Request
    handle::Union{Handle,Nothing}
    const roots::Any
    const ended::Base.AsyncCondition
    const lock::ReentrantLock
end

const REQUESTS = Set{Request}()
const REQUESTS_LOCK = ReentrantLock()

"""
Runs a request to its end. `start` sets the handle of the `Request` that it gets. `finish` is
called after a success, while the request still owns its strings. An interrupt cancels the request.
"""
function complete(@nospecialize(start), @nospecialize(finish), @nospecialize(roots))
    request = Request(nothing, roots, Base.AsyncCondition(), ReentrantLock())
    finalizer(lost -> isnothing(lost.handle) || free(lost.handle), request)
    @lock REQUESTS_LOCK push!(REQUESTS, request)
    try
        @lock request.lock begin
            start(request)
            handle = request.handle::Handle
            # It takes the first of a completion's arguments, and is safe from any thread.
            wake = cglobal(:uv_async_send)
            @check zj_request_on_end(handle::Opaque, wake::Ptr{Cvoid}, request.ended.handle::Opaque)
        end
        wait(request.ended)
        @lock request.lock begin
            @check zj_request_result(request.handle::Opaque)
            finish()
        end
    catch
        isnothing(request.handle) || @lock request.lock begin
            ccall(symbol(:zj_request_cancel), Int32, (Opaque,), request.handle)
        end
        rethrow()
    finally
        release(request)
    end
    return nothing
end

# Freeing waits for the completion, so nothing wakes a condition that has been closed.
function release(request::Request)
    @lock request.lock isnothing(request.handle) || free(request.handle)
    close(request.ended)
    @lock REQUESTS_LOCK delete!(REQUESTS, request)
    return nothing
end

"At exit, cancels the reads and finishes the writes of tasks that are still waiting."
end_requests() = foreach(release, @lock(REQUESTS_LOCK, collect(REQUESTS)))
