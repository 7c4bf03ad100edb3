-- JobSubmitPlugins=lua, with this file beside slurm.conf.
-- GPU jobs go to the partition "gpu", every job gets a time limit, and a user who has many jobs
-- waiting makes way for the others.

local DEFAULT_MINUTES = 60
local MANY_JOBS = 100
local PENDING = 0

local function wants_gpus(job_desc)
    for _, field in ipairs({ "tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task" }) do
        if (job_desc[field] or ""):find("gpu") then
            return true
        end
    end
    return false
end

local function has_many_waiting(uid)
    local count = 0
    for _, job in pairs(slurm.jobs) do
        if job.user_id == uid and job.job_state == PENDING then
            count = count + 1
            if count == MANY_JOBS then
                return true
            end
        end
    end
    return false
end

function slurm_job_submit(job_desc, part_list, submit_uid)
    if wants_gpus(job_desc) and job_desc.partition == nil then
        if part_list.gpu == nil then
            slurm.log_user("you may not use the GPUs")
            return slurm.ESLURM_ACCESS_DENIED
        end
        job_desc.partition = "gpu"
    end
    if job_desc.time_limit == slurm.NO_VAL then
        job_desc.time_limit = DEFAULT_MINUTES
        slurm.log_user("no --time was given, so the job gets %u minutes", DEFAULT_MINUTES)
    end
    if job_desc.array_inx ~= nil and has_many_waiting(job_desc.user_id) then
        job_desc.nice = slurm.NICE_OFFSET + 1000
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    if job_desc.nice ~= slurm.NO_VAL and job_desc.nice < job_rec.nice and modify_uid ~= 0 then
        slurm.log_user("job %u keeps its nice value", job_rec.job_id)
        return slurm.ESLURM_ACCESS_DENIED
    end
    return slurm.SUCCESS
end
